#pragma once

#include <span>
#include <vector>

#include "base/summation.hpp"
#include "base/text.hpp"
#include "longgrain/ot/solve.hpp"
#include "ot/types.hpp"

namespace longgrain::ot {

// Runs a solve on the costs plus WeightedL1's W, and reports it for the caller's own costs, which
// `gather` fills in.
template <class Solve, class Gather>
Result without_surcharges(const Solve& solve, const Gather& gather) {
  Result result;
  try {
    result = solve();
  } catch (const Infeasible& error) {
    throw Infeasible(concat("with WeightedL1's W added, ", error.what()), error.rows(),
                     error.columns());
  }
  const Plan& plan = result.plan;
  std::vector<Arc> arcs;
  arcs.reserve(plan.mass.size());
  for (Node i = 0; i < plan.rows; ++i) {
    for (Index at = plan.row_start[i]; at < plan.row_start[i + 1]; ++at) {
      arcs.push_back(
          {.row = i, .column = static_cast<Node>(plan.column[at]), .flow = plan.mass[at]});
    }
  }
  gather(std::span(arcs));
  AccurateSum cost;
  for (const Arc& arc : arcs) cost.add(arc.flow * arc.cost);
  result.cost = cost.value();
  return result;
}

}  // namespace longgrain::ot
