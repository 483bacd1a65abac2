#include "ot/drot/solve_penalised.hpp"

#include <algorithm>
#include <utility>

#include "ot/drot/sparse_iterate.hpp"
#include "ot/penalty/support.hpp"
#include "ot/plan/certifier.hpp"

namespace longgrain::ot {

Solution solve_penalised(const Problem& problem, Start start, double tol, Context& context) {
  context.monitor.enter_stage("splitting");
  Certifier certifier(problem, tol, context);
  Estimate estimate = lift(problem, std::move(start), context);
  const double least_reach = 2;
  StepSizes sizes{.boldness = 0.25, .reach = least_reach};
  for (int round = 0;; ++round) {
    const double height = mean_height(estimate.set, estimate.potentials);
    const double margin = 0.5 * height;
    std::vector<Arc> extra;
    if (height < 4 * estimate.cost_scale || sizes.reach > least_reach)
      extra = shortlist(problem, estimate, context).arcs;
    cover(problem, estimate.set, estimate.potentials, margin, std::move(extra), context);
    auto [bound, conjugate] =
        penalised_bound(problem, estimate.set, estimate.potentials, margin, context);
    certifier.offer_bound(std::move(bound), conjugate);
    const bool last = context.monitor.exhausted();
    const double scale = estimate.cost_scale + height;
    certifier.offer_flows(estimate.set.arcs(), estimate.potentials, scale, last);
    if (last || certifier.converged()) return std::move(certifier).finish();

    if (round > 1) sizes.boldness *= scale / sizes.cost_scale;
    sizes.cost_scale = scale;
    const Index steps = std::clamp<Index>(context.monitor.iterations() / 4, 48, 8192);
    const Movement moved = run_epoch(problem, estimate, sizes, steps, tol, context);
    sizes.adapt(moved, least_reach);
  }
}

}  // namespace longgrain::ot
