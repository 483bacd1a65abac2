#include "ot/drot/solve_sparse.hpp"

#include <algorithm>
#include <utility>

#include "ot/drot/sparse_iterate.hpp"
#include "ot/plan/certifier.hpp"
#include "ot/potentials.hpp"

namespace longgrain::ot {
namespace {

constexpr double kLeastReach = 16;
constexpr double kFloat32Tol = 1e-5;   // Below this, or after
constexpr Index kFloat32Steps = 8192;  // this many steps, the steps are taken in float64.

template <class T>
Movement run_epoch(const Problem& problem, Estimate& estimate, StepSizes sizes, Index steps,
                   Context& context) {
  SparseIterate<T> iterate(problem, estimate.set, estimate.potentials, sizes, nullptr, context);
  const Movement moved = iterate.run_epoch(steps);
  iterate.store(estimate.set, estimate.potentials);
  return moved;
}

}  // namespace

Solution solve_sparse(const Problem& problem, Start start, double tol, Context& context) {
  context.monitor.enter_stage("splitting");
  Certifier certifier(problem, tol, context);
  Estimate estimate(problem, std::move(start));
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
    const Index done = context.monitor.iterations();
    const Index steps = std::clamp<Index>(done / 8, 64, 8192);
    const Movement moved = tol >= kFloat32Tol && done < kFloat32Steps
                               ? run_epoch<float>(problem, estimate, sizes, steps, context)
                               : run_epoch<double>(problem, estimate, sizes, steps, context);
    sizes.boldness = std::clamp(sizes.boldness * moved.rebalancing(0.5), 1e-8, 1e8);
    sizes.reach = std::clamp(sizes.reach * (moved.held_back ? 4 : 0.5), kLeastReach, 1e12);
  }
}

}  // namespace longgrain::ot
