#include "ot/drot/estimate.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <utility>

#include "ot/cost_scale.hpp"
#include "ot/drot/sparse_iterate.hpp"
#include "ot/plan/gap_watch.hpp"
#include "ot/potentials.hpp"

namespace longgrain::ot {
namespace {

constexpr int kUsualPartners = 6;
constexpr int kMostPartners = 16;

// A node on the shorter side ships to more partners, so it needs more candidates.
int partners_wanted(Index own_side, Index other_side) {
  const double ratio = static_cast<double>(other_side) / static_cast<double>(own_side);
  return static_cast<int>(
      std::clamp<double>(std::round(kUsualPartners * std::sqrt(ratio)), 2, kMostPartners));
}

// Pairs dearer than this are out of reach for now. Leaving them out makes a huge cost act as inf.
double horizon(const Estimate& estimate) {
  return std::min(32768 * estimate.cost_scale, kLargestCost);
}

// The set's own arcs bound each column's k-th lowest reduced cost, so pricing can skip the rest.
std::vector<double> column_limits(const Estimate& estimate, int wanted) {
  std::vector<double> limits(estimate.set.columns());
  for (Index j = 0; j < estimate.set.columns(); ++j) {
    std::array<double, kMostPartners> lowest{};
    lowest.fill(kInfinity);
    for (const Arc& arc : estimate.set.column(j)) {
      double carried = arc.reduced_cost(estimate.potentials);
      for (int rank = 0; rank < wanted; ++rank) {
        const double higher = std::max(lowest[rank], carried);
        lowest[rank] = std::min(lowest[rank], carried);
        carried = higher;
      }
    }
    limits[j] = std::min(lowest[wanted - 1] + (estimate.cost_scale / 1024), horizon(estimate));
  }
  return limits;
}

}  // namespace

// Moving potentials spread the reduced costs, which would lengthen the next move, and so on. Among
// tied costs the opposite happens. So the scale changes slowly and has a floor, unless the first
// look at the problem proves it quite wrong.
void update_scale(Estimate& estimate, std::span<const Arc> arcs,
                  std::span<const double> row_transform) {
  const std::optional<double> measured = measure_scale(arcs, estimate.potentials.v, row_transform);
  double& scale = estimate.cost_scale;
  const bool first = estimate.refreshes == 1;
  if (measured) {
    const bool wrong = first && *measured < scale / 4096;
    scale = wrong ? *measured : std::clamp(*measured, scale / 2, scale * 2);
  }
  if (first) estimate.least_scale = scale / 8;
  scale = std::max(scale, estimate.least_scale);
}

Estimate::Estimate(const Problem& problem, Start start)
    : set(problem.rows(), problem.columns()),
      potentials(std::move(start.potentials)),
      cost_scale(start.cost_scale),
      tie(start.tie) {
  if (!start.plan.empty()) set.assign(start.plan, *problem.cost);
}

Priced shortlist(const Problem& problem, Estimate& estimate, Context& context) {
  const int per_column = partners_wanted(problem.columns(), problem.rows());
  return price(*problem.cost, estimate.potentials,
               {.per_row = partners_wanted(problem.rows(), problem.columns()),
                .per_column = per_column,
                .jitter = estimate.cost_scale / 3,
                .seed = estimate.refreshes++,
                .limit = horizon(estimate),
                .column_limits = column_limits(estimate, per_column)},
               context);
}

Refreshed refresh(const Problem& problem, Estimate& estimate, Context& context) {
  Priced priced = shortlist(problem, estimate, context);
  const std::span<const Arc> added =
      estimate.set.merge(priced.arcs, WorkingSet::Idle::kDrop, *problem.cost);
  const auto missed = std::ranges::count_if(added, [&](const Arc& arc) {
    return arc.reduced_cost(estimate.potentials) < -estimate.cost_scale / 16;
  });
  update_scale(estimate, estimate.set.arcs(), priced.row_transform);
  return {std::move(priced.row_transform),
          static_cast<double>(missed) / static_cast<double>(problem.rows() + problem.columns())};
}

Estimate rough_estimate(const Problem& problem, Start start, Context& context, GapWatch* watch) {
  constexpr int kMostRounds = 4;
  constexpr double kFewMissed = 0.15;
  constexpr Index kFewestEntries =
      100'000;  // Below this, the pivots saved cost less than the steps.
  const bool has_plan = !start.plan.empty();
  Estimate estimate(problem, std::move(start));
  if (problem.rows() * problem.columns() <= kTinyEntries && !has_plan) {
    estimate.set.assign_all(estimate.potentials, *problem.cost);
    return estimate;
  }
  if (estimate.tie > 0) {
    estimate.set.merge(shortlist(problem, estimate, context).arcs, WorkingSet::Idle::kKeep,
                       *problem.cost);
    return estimate;
  }
  if (problem.rows() * problem.columns() < kFewestEntries) {
    refresh(problem, estimate, context);
    return estimate;
  }
  // News crosses one arc per step, and larger problems are more arcs across.
  const auto shorter = static_cast<double>(std::min(problem.rows(), problem.columns()));
  const auto steps = static_cast<Index>(8 * std::pow(shorter, 0.25));
  // In a thin problem, a node's many arcs spread far wider than its potential has to go.
  const bool thin = static_cast<double>(std::max(problem.rows(), problem.columns())) > 16 * shorter;
  StepSizes sizes = thin ? StepSizes{} : StepSizes{.boldness = 0.1, .local = true};
  for (int round = 0; round < kMostRounds; ++round) {
    const Refreshed refreshed = refresh(problem, estimate, context);
    const double missed = refreshed.missed;
    if (watch != nullptr) {
      const auto bound = [&] {
        return Potentials{for_nodes_with_mass(refreshed.row_transform, problem.a),
                          estimate.potentials.v};
      };
      watch->show(estimate, bound, [&] { return estimate.set.arcs(); });
    }
    if (context.monitor.exhausted()) break;
    sizes.cost_scale = estimate.cost_scale;
    SparseIterate<float> iterate(problem, estimate.set, estimate.potentials, sizes, context);
    sizes.boldness *= iterate.run_epoch(steps).rebalancing(0.25);
    iterate.store(estimate.set, estimate.potentials);
    if ((round > 0 || has_plan) && missed < kFewMissed) break;
  }
  return estimate;
}

}  // namespace longgrain::ot
