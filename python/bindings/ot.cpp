#include "longgrain/ot/batch.hpp"
#include "longgrain/ot/grid.hpp"
#include "longgrain/ot/points.hpp"
#include "longgrain/ot/sharded.hpp"
#include "ot_arguments.hpp"

namespace longgrain::bindings {
namespace {

template <class T>
nb::tuple solve(const InputMatrix<T>& cost, const Weights& a, const Weights& b,
                const Objective& objective, double weight_precision, std::string_view method,
                const std::optional<WarmStart>& warm_start, const Controls& controls) {
  return run(to_options(objective, weight_precision, method, controls), warm_start,
             [&](const ot::Options& options) {
               return ot::solve(as_view(cost), weights(a), weights(b), options);
             });
}

template <class T>
nb::tuple solve_sharded(comm::Communicator& ranks, const InputMatrix<T>& rows, const Weights& a,
                        const Weights& b, const Objective& objective, double weight_precision,
                        std::string_view method, const std::optional<WarmStart>& warm_start,
                        const Controls& controls) {
  return run(to_options(objective, weight_precision, method, controls), warm_start,
             [&](const ot::Options& options) {
               return ot::solve_sharded(ranks, as_view(rows), weights(a), weights(b), options);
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

nb::tuple solve_grid(const std::vector<std::int64_t>& a_shape,
                     const std::vector<std::int64_t>& b_shape, std::string_view metric,
                     const InputVector<double>& a, const InputVector<double>& b,
                     const Objective& objective, double weight_precision, std::string_view method,
                     const std::optional<WarmStart>& warm_start, const Controls& controls) {
  return run(to_options(objective, weight_precision, method, controls), warm_start,
             [&](const ot::Options& options) {
               return ot::solve_grid({as_span(a), a_shape}, {as_span(b), b_shape},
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
  return to_python(std::move(results));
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
  module.def("ot_solve_sharded", solve_sharded<T>, "ranks"_a, "rows"_a.noconvert(), "a"_a.none(),
             "b"_a.none(), "objective"_a, "weight_precision"_a, "method"_a, "warm_start"_a.none(),
             "controls"_a);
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
  module.def("ot_solve_grid", solve_grid, "a_shape"_a, "b_shape"_a, "metric"_a, "a"_a, "b"_a,
             "objective"_a, "weight_precision"_a, "method"_a, "warm_start"_a.none(), "controls"_a);
  module.def("ot_barycentric_map", barycentric_map, "plan"_a, "columns"_a, "targets"_a);
}

}  // namespace longgrain::bindings
