#include "longgrain/ot/sparse.hpp"
#include "ot_arguments.hpp"

namespace longgrain::bindings {
namespace {

nb::tuple solve_sparse(const PlanArrays& entries, std::tuple<std::int64_t, std::int64_t> shape,
                       const Weights& a, const Weights& b, const Objective& objective,
                       double weight_precision, std::string_view method,
                       const std::optional<WarmStart>& warm_start, const Controls& controls) {
  const auto& [row_start, column, cost] = entries;
  const ot::SparseCostView view{std::get<0>(shape), std::get<1>(shape), as_span(row_start),
                                as_span(column), as_span(cost)};
  return run(
      to_options(objective, weight_precision, method, controls), warm_start,
      [&](const ot::Options& options) { return ot::solve(view, weights(a), weights(b), options); });
}

}  // namespace

void bind_ot_sparse(nb::module_& module) {
  using namespace nb::literals;
  module.def("ot_solve_sparse", solve_sparse, "entries"_a, "shape"_a, "a"_a.none(), "b"_a.none(),
             "objective"_a, "weight_precision"_a, "method"_a, "warm_start"_a.none(), "controls"_a);
}

}  // namespace longgrain::bindings
