#include <utility>

#include "base/text.hpp"
#include "longgrain/ot/sparse.hpp"
#include "ot/pipeline.hpp"
#include "ot/sparse/feasibility.hpp"
#include "ot/sparse/sparse_input.hpp"

namespace longgrain::ot {

Result solve(const SparseCostView& cost, std::span<const double> a, std::span<const double> b,
             const Options& options) {
  Context context(options);
  check_size(cost.rows, cost.columns);
  const Objective objective = read_objective(options, cost.rows, cost.columns, context);
  if (objective.entropic > 0 || objective.custom != nullptr || !objective.capacities.empty() ||
      !objective.surcharges.empty()) {
    reject(
        "reg has a term that needs a dense matrix; a sparse cost takes Quadratic and GroupLasso");
  }
  if (options.method == Method::kDrotDense) {
    reject("method is 'drot-dense', but that needs a dense matrix");
  }
  Masses masses = masses_for(a, cost.rows, b, cost.columns, options);
  auto source = read_sparse_input(cost, options.mass.has_value(), context);
  // A problem that resembles a solved one is likely to be feasible, and quick to solve.
  if (options.warm_start == nullptr)
    check_feasible(*source, masses, {.mass = options.mass}, context);
  return with_summary(
      solve_source<double>({std::move(source)}, std::move(masses), objective, options, context),
      context);
}

}  // namespace longgrain::ot
