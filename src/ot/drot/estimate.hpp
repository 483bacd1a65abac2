#pragma once

#include <span>
#include <vector>

#include "ot/cost/passes.hpp"
#include "ot/problem.hpp"
#include "ot/working_set.hpp"

namespace longgrain::ot {

class GapWatch;

// Up to this size, choosing pairs or coarsening costs more than it saves.
constexpr Index kTinyEntries = Index{80} * 80;

// Where an iteration begins.
struct Start {
  Potentials potentials;
  double cost_scale = 0;
  std::vector<Arc> plan;  // May be empty. Costs are not needed.

  // The same, from the coarse levels: what to return if it meets the tolerance, or if time runs out
  // before there is better.
  std::vector<Arc> fallback;

  // If not 0, most reduced costs in and around the plan are under this, and differ only by
  // rounding.
  double tie = 0;
};

// An approximate solution on a working set. Nothing about it need be feasible.
struct Estimate {
  Estimate(const Problem& problem, Start start);

  WorkingSet set;
  Potentials potentials;
  double cost_scale;
  double tie;
  double least_scale = 0;
  std::uint64_t refreshes = 0;
};

struct Refreshed {
  std::vector<double> row_transform;  // Of the estimate's v.
  double missed = 0;                  // Violated pairs that the old set lacked, per node.
};

// Each node's lowest reduced costs, from one pass over C.
Priced shortlist(const Problem& problem, Estimate& estimate, Context& context);

// Follows the scale that `arcs` show, slowly. The transform is that of the estimate's v.
void update_scale(Estimate& estimate, std::span<const Arc> arcs,
                  std::span<const double> row_transform);

// Prices all of C, and makes the set the arcs with flow plus each node's lowest reduced costs.
Refreshed refresh(const Problem& problem, Estimate& estimate, Context& context);

// Refreshes the set and steps on it, a few times over, until it stops missing many pairs. This
// gets the potentials close, which is cheap; getting them right is better left to the simplex.
Estimate rough_estimate(const Problem& problem, Start start, Context& context,
                        GapWatch* watch = nullptr);

}  // namespace longgrain::ot
