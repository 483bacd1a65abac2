// What is worth knowing before the first iteration: the scale of the costs, and that a plan exists.
#pragma once

#include <exception>
#include <utility>
#include <vector>

#include "ot/entropic/dual.hpp"
#include "ot/plan/blocked.hpp"

namespace longgrain::ot::entropic {

struct Survey {
  Potentials minima;  // The constants in the rows, and then in the columns. 0 with no allowed pair.

  // The range of the costs less the minima, leaving out any far above the rest, as 1e32 is.
  double spread = 0;

  // How far the potentials may have to move. Above the spread if such costs have to be paid.
  double reach = 0;

  std::vector<Arc> feasible_plan;  // In shares of the mass. Empty if a side is soft.
};

// Thrown when the allowed pairs cannot carry the mass of a partial problem, or of a balanced one.
struct Shortfall : std::exception {
  Shortfall(Blocked cut, double share) : blocked(std::move(cut)), moved_share(share) {}

  Blocked blocked;
  double moved_share;
};

// `minima` is as the c-transforms give it. Weights that miss being feasible by no more than
// `tolerance` of the mass are replaced by ones that are. Throws Shortfall.
Survey make_survey(Dual& dual, Potentials minima, double tolerance, RowPasses& passes);

}  // namespace longgrain::ot::entropic
