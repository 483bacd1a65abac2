#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <optional>
#include <tuple>

#include "bindings.hpp"
#include "longgrain/ot/batch.hpp"
#include "longgrain/ot/points.hpp"
#include "longgrain/ot/solve.hpp"

namespace longgrain::bindings {
namespace {

using Weights = std::optional<InputVector<double>>;
using PlanArrays =
    std::tuple<InputVector<std::int64_t>, InputVector<std::int64_t>, InputVector<double>>;
using WarmStart =
    std::tuple<InputVector<double>, InputVector<double>, double, std::optional<PlanArrays>>;

// The kind, the weight, the labels and the matrix of one term.
using Term = std::tuple<std::string, double, std::optional<InputVector<std::int64_t>>,
                        std::optional<InputMatrix<double>>>;
using Objective =
    std::tuple<std::vector<Term>, std::optional<double>, std::optional<std::tuple<double, double>>>;

ot::Regulariser to_regulariser(const Term& term) {
  const auto& [kind, weight, labels, matrix] = term;
  if (kind == "quadratic") return ot::Quadratic{weight};
  if (kind == "entropic") return ot::Entropic{weight};
  if (kind == "group_lasso" && labels) return ot::GroupLasso{weight, as_span(*labels)};
  if (kind == "weighted_l1" && matrix) return ot::WeightedL1{as_view(*matrix)};
  if (kind == "capacity" && matrix) return ot::Capacity{as_view(*matrix)};
  throw std::invalid_argument("reg has an unknown term");
}

std::vector<ot::Regulariser> to_regularisers(const std::vector<Term>& terms) {
  std::vector<ot::Regulariser> reg(terms.size());
  std::ranges::transform(terms, reg.begin(), to_regulariser);
  return reg;
}

ot::Options to_options(const Objective& objective, double weight_precision, std::string_view method,
                       const Controls& controls) {
  const auto& [terms, mass, unbalanced] = objective;
  ot::Options options{controls, ot::parse_method(method), nullptr, weight_precision};
  options.reg = to_regularisers(terms);
  options.mass = mass;
  if (unbalanced) options.unbalanced = {std::get<0>(*unbalanced), std::get<1>(*unbalanced)};
  return options;
}

std::span<const double> weights(const Weights& side) {
  return side ? as_span(*side) : std::span<const double>();
}

ot::Plan to_plan(const PlanArrays& arrays, std::size_t columns) {
  const auto& [row_start, column, mass] = arrays;
  return {static_cast<std::int64_t>(row_start.size()) - 1, static_cast<std::int64_t>(columns),
          as_vector(row_start), as_vector(column), as_vector(mass)};
}

nb::tuple to_python(ot::Result result) {
  const Summary& summary = result.summary;
  return nb::make_tuple(
      result.value, result.cost, result.gap, to_numpy(std::move(result.u)),
      to_numpy(std::move(result.v)),
      nb::make_tuple(to_numpy(std::move(result.plan.row_start)),
                     to_numpy(std::move(result.plan.column)),
                     to_numpy(std::move(result.plan.mass))),
      nb::make_tuple(to_string(summary.status), summary.iterations, summary.seconds, summary.method,
                     summary.device, summary.threads),
      result.mass_price, std::move(result.entropic_plan));
}

// Calls solver(options) without the GIL.
template <class Solver>
nb::tuple run(ot::Options options, const std::optional<WarmStart>& warm_start,
              const Solver& solver) {
  ot::Result earlier;
  if (warm_start) {
    const auto& [u, v, mass_price, plan] = *warm_start;
    earlier.u = as_vector(u);
    earlier.v = as_vector(v);
    earlier.mass_price = mass_price;
    if (plan) earlier.plan = to_plan(*plan, v.size());
    options.warm_start = &earlier;
  }
  ot::Result result;
  {
    const nb::gil_scoped_release released;
    result = solver(options);
  }
  return to_python(std::move(result));
}

template <class T>
nb::tuple solve(const InputMatrix<T>& cost, const Weights& a, const Weights& b,
                const Objective& objective, double weight_precision, std::string_view method,
                const std::optional<WarmStart>& warm_start, const Controls& controls) {
  return run(to_options(objective, weight_precision, method, controls), warm_start,
             [&](const ot::Options& options) {
               return ot::solve(as_view(cost), weights(a), weights(b), options);
             });
}

nb::tuple solve_points(const InputMatrix<double>& x, const InputMatrix<double>& y,
                       std::string_view metric, const Weights& a, const Weights& b,
                       const Objective& objective, double weight_precision, std::string_view method,
                       const std::optional<WarmStart>& warm_start, const Controls& controls) {
  return run(to_options(objective, weight_precision, method, controls), warm_start,
             [&](const ot::Options& options) {
               return ot::solve_points(as_view(x), as_view(y), weights(a), weights(b),
                                       ot::parse_metric(metric), options);
             });
}

// The cost, the weights, their precision, and the problem's own terms.
template <class T>
using BatchItem = std::tuple<InputMatrix<T>, Weights, Weights, double, std::vector<Term>>;

template <class T>
nb::list solve_batch(const std::vector<BatchItem<T>>& problems, const Objective& objective,
                     std::string_view method, const Controls& controls) {
  const ot::Options options =
      to_options(objective, ot::Options().weight_precision, method, controls);
  std::vector<ot::BatchItem<T>> items;
  items.reserve(problems.size());
  for (const auto& [cost, a, b, precision, terms] : problems) {
    items.push_back({as_view(cost), weights(a), weights(b), to_regularisers(terms), precision});
  }
  std::vector<ot::Result> results;
  {
    const nb::gil_scoped_release released;
    results = ot::solve_batch(items, options);
  }
  nb::list converted;
  for (ot::Result& result : results) converted.append(to_python(std::move(result)));
  return converted;
}

auto barycentric_map(const PlanArrays& plan, std::size_t columns,
                     const InputMatrix<double>& targets) {
  std::vector<double> mapped;
  {
    const nb::gil_scoped_release released;
    mapped = ot::barycentric_map(to_plan(plan, columns), as_view(targets));
  }
  return to_numpy(std::move(mapped));
}

void translate_infeasible(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const ot::Infeasible& error) {
    const nb::object type = nb::module_::import_("longgrain.ot").attr("InfeasibleError");
    PyErr_SetObject(type.ptr(), type(error.what(), error.rows(), error.columns()).ptr());
  }
}

template <class T>
void bind_solve(nb::module_& module) {
  using namespace nb::literals;
  module.def("ot_solve", solve<T>, "cost"_a.noconvert(), "a"_a.none(), "b"_a.none(), "objective"_a,
             "weight_precision"_a, "method"_a, "warm_start"_a.none(), "controls"_a);
  module.def("ot_solve_batch", solve_batch<T>, "problems"_a.noconvert(), "objective"_a, "method"_a,
             "controls"_a);
}

}  // namespace

void bind_ot(nb::module_& module) {
  using namespace nb::literals;
  nb::register_exception_translator(translate_infeasible);
  bind_solve<double>(module);
  bind_solve<float>(module);
  module.def("ot_solve_points", solve_points, "x"_a, "y"_a, "metric"_a, "a"_a.none(), "b"_a.none(),
             "objective"_a, "weight_precision"_a, "method"_a, "warm_start"_a.none(), "controls"_a);
  module.def("ot_barycentric_map", barycentric_map, "plan"_a, "columns"_a, "targets"_a);
}

}  // namespace longgrain::bindings
