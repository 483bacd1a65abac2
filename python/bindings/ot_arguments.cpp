#include "ot_arguments.hpp"

#include <algorithm>

namespace longgrain::bindings {
namespace {

ot::Regulariser to_regulariser(const Term& term) {
  const auto& [kind, weight, labels, matrix] = term;
  if (kind == "quadratic") return ot::Quadratic{weight};
  if (kind == "entropic") return ot::Entropic{weight};
  if (kind == "group_lasso" && labels) return ot::GroupLasso{weight, as_span(*labels)};
  if (kind == "weighted_l1" && matrix) return ot::WeightedL1{as_view(*matrix)};
  if (kind == "capacity" && matrix) return ot::Capacity{as_view(*matrix)};
  throw std::invalid_argument("reg has an unknown term");
}

}  // namespace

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
  return nb::make_tuple(result.value, result.cost, result.gap, to_numpy(std::move(result.u)),
                        to_numpy(std::move(result.v)),
                        nb::make_tuple(to_numpy(std::move(result.plan.row_start)),
                                       to_numpy(std::move(result.plan.column)),
                                       to_numpy(std::move(result.plan.mass))),
                        summary_tuple(result.summary), result.mass_price,
                        std::move(result.entropic_plan));
}

nb::list to_python(std::vector<ot::Result> results) {
  nb::list converted;
  for (ot::Result& result : results) converted.append(to_python(std::move(result)));
  return converted;
}

nb::tuple run(ot::Options options, const std::optional<WarmStart>& warm_start,
              const std::function<ot::Result(const ot::Options&)>& solver) {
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

}  // namespace longgrain::bindings
