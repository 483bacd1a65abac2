#include "ot/exact/audit.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "ot/potentials.hpp"

namespace longgrain::ot {
namespace {

constexpr double kJitter = 0.1;  // In units of the cost scale.
constexpr int kPairsPerNode = 4;

// Low enough that neither a tie nor a rounding error looks like a violation.
Potentials lowered(Potentials potentials, double tolerance) {
  for (double& u : potentials.u) u -= tolerance + (4 * kEpsilon * std::abs(u));
  for (double& v : potentials.v) v -= 4 * kEpsilon * std::abs(v);
  return potentials;
}

}  // namespace

Audit::Audit(const Problem& problem, double cost_scale, Context& context)
    : problem_(problem), context_(&context), jitter_(cost_scale * kJitter) {}

bool Audit::add_violated_pairs(Estimate& estimate, const Claim& claim) {
  if (claim.stalled)
    jitter_ /= 1024;  // The jitter may have hidden the violated pairs behind others.
  const Potentials strict = lowered(estimate.potentials, claim.tolerance);
  if (estimate.set.holds_all()) {
    bound_ = potentials_from_columns(problem_, strict.v, *context_);
    return false;
  }

  // Pairs that are nearly violated come too, since the next pivots would violate many of them.
  const double near = (estimate.cost_scale / 4) + (claim.all_placed ? 0 : claim.reach / 16);
  Priced priced = price(*problem_.cost, strict,
                        {.per_row = kPairsPerNode,
                         .per_column = kPairsPerNode,
                         .jitter = jitter_,
                         .seed = estimate.refreshes++,
                         .limit = near},
                        *context_);
  double violation = 0;
  Index violated_rows = 0;
  mean_violation_ = 0;
  for (Index i = 0; i < problem_.rows(); ++i) {
    if (strict.u[i] <= priced.row_transform[i]) continue;
    violation += strict.u[i] - priced.row_transform[i];
    mean_violation_ += problem_.a[i] * (strict.u[i] - priced.row_transform[i]);
    ++violated_rows;
  }
  bound_ = {std::move(priced.row_transform), strict.v};
  if (violated_rows == 0 && claim.all_placed) return false;
  estimate.set.merge(priced.arcs, WorkingSet::Idle::kKeep, *problem_.cost);
  if (violated_rows == 0) return false;
  jitter_ = std::min(claim.stalled ? jitter_ : estimate.cost_scale * kJitter,
                     violation / static_cast<double>(violated_rows));
  return true;
}

}  // namespace longgrain::ot
