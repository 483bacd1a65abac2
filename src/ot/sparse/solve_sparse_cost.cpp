#include <optional>
#include <utility>
#include <vector>

#include "base/text.hpp"
#include "longgrain/ot/sparse.hpp"
#include "ot/pipeline.hpp"
#include "ot/sparse/feasibility.hpp"
#include "ot/sparse/sparse_input.hpp"
#include "ot/sparse/windows.hpp"

namespace longgrain::ot {

Result solve(const SparseCostView& cost, std::span<const double> a, std::span<const double> b,
             const Options& options) {
  Context context(options);
  check_size(cost.rows, cost.columns);
  if (options.device) reject("device is 'cuda', but a sparse cost is solved only on the CPU");
  const Objective objective = read_objective(options, cost.rows, cost.columns, context);
  if (objective.entropic > 0 || objective.needs_matrix()) {
    reject(
        "reg has a term that needs a dense matrix; a sparse cost takes Quadratic and GroupLasso");
  }
  if (options.method == Method::kDrotDense) {
    reject("method is 'drot-dense', but that needs a dense matrix");
  }
  Masses masses = masses_for(a, cost.rows, b, cost.columns, options);
  auto source = read_sparse_input(cost, options.mass.has_value(), context);
  Options started = options;
  std::optional<Result> start;
  if (options.warm_start == nullptr) {  // Else it resembles a solved problem, and will be quick.
    const std::vector<Shipment> feasible =
        find_feasible_plan(*source, masses, {.mass = options.mass}, context);
    if (!feasible.empty() && !options.mass) start = start_from_windows(*source, feasible, context);
    if (start) started.warm_start = &*start;
  }
  return with_summary(
      solve_source<double>({std::move(source)}, std::move(masses), objective, started, context),
      context);
}

}  // namespace longgrain::ot
