#pragma once

#include "ot/drot/estimate.hpp"

namespace longgrain::ot {

// Where most plans tie, the coarse potentials are right already, and splitting would only blur
// them. What is hard to find then is a plan among the ties, and the fallback is nearly one.
// If the start is of that kind, this makes the fallback its plan, and says what counts as a tie.
void adopt_fallback_if_tied(const Problem& problem, Start& start);

}  // namespace longgrain::ot
