#pragma once

#include "ot/drot/estimate.hpp"

namespace longgrain::ot {

// Whether feasible potentials are far worse than none: huge beside the differences between costs,
// or proving much less than the row and column minima do.
bool is_misleading(const Problem& problem, const Start& start, Context& context);

// The row and column minima.
Start cold_start(const Problem& problem, Context& context);

// Solves a problem with a quarter of the rows and columns, in the same way, and extends its
// potentials to the rest. The work counts against the time limit but not against max_iter.
Start coarse_start(const Problem& problem, Context& context);

}  // namespace longgrain::ot
