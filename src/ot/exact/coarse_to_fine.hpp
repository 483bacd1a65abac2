#pragma once

#include "ot/drot/estimate.hpp"

namespace longgrain::ot {

// The row and column minima.
Start cold_start(const Problem& problem, Context& context);

// Solves a problem with a quarter of the rows and columns, in the same way, and extends its
// potentials to the rest. The work counts against the time limit but not against max_iter.
Start coarse_start(const Problem& problem, Context& context);

}  // namespace longgrain::ot
