#include "ot/drot/solve_sparse.hpp"

#include <algorithm>
#include <utility>

#include "ot/drot/sparse_iterate.hpp"
#include "ot/plan/certifier.hpp"
#include "ot/potentials.hpp"

namespace longgrain::ot {

Solution solve_sparse(const Problem& problem, Start start, double tol, Context& context) {
  context.monitor.enter_stage("splitting");
  Certifier certifier(problem, tol, context);
  certifier.offer_fallback(start.fallback, start.potentials, start.cost_scale);
  Estimate estimate(problem, std::move(start));
  constexpr double kLeastReach = 16;
  StepSizes sizes{.reach = kLeastReach};
  for (;;) {
    std::vector<double> u = refresh(problem, estimate, context).row_transform;
    certifier.offer_bound({for_nodes_with_mass(std::move(u), problem.a), estimate.potentials.v});
    const bool last = context.monitor.exhausted();
    certifier.offer_flows(estimate.set.arcs(), estimate.potentials, estimate.cost_scale, last);
    if (last || certifier.converged()) return std::move(certifier).finish();

    // Among ties the scale shrinks with the error. Once it has settled, rho must not follow it.
    if (estimate.refreshes > 2) sizes.boldness *= estimate.cost_scale / sizes.cost_scale;
    sizes.cost_scale = estimate.cost_scale;

    // Halpern's method gains most from long epochs, once the set has stopped changing.
    const Index steps = std::clamp<Index>(context.monitor.iterations() / 8, 64, 8192);
    const Movement moved = run_epoch(problem, estimate, sizes, steps, tol, context);
    sizes.rebalance(moved);
    sizes.reach = std::clamp(sizes.reach * (moved.held_back ? 4 : 0.5), kLeastReach, 1e12);
  }
}

}  // namespace longgrain::ot
