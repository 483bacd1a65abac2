#pragma once

#include "ot/drot/estimate.hpp"

namespace longgrain::ot {

// From so many nodes a side, the simplex takes longer than all that comes before it.
constexpr Index kSlowSimplexNodes = 10'000;

// Whether feasible potentials are far worse than none: huge beside the differences between costs,
// or proving much less than the row and column minima do. The minima take two passes, which are
// spared if the potentials prove `enough`.
bool is_misleading(const Problem& problem, const Start& start, double enough, Context& context);

// The row and column minima.
Start cold_start(const Problem& problem, Context& context);

// Solves a problem with a quarter of the rows and columns, in the same way, and extends its
// potentials to the rest. The work counts against the time limit but not against max_iter. With
// a relative gap `tol` to aim at, it may be rougher, and its fallback may already meet that.
Start coarse_start(const Problem& problem, Context& context, double tol = 0);

// In a large problem, even a slight change leaves a warm start with errors of long range, and those
// take far longer to mend than the coarse levels do. Returns the start that proves more.
Start better_of_coarse_and(Start warm, const Problem& problem, Context& context, double tol);

}  // namespace longgrain::ot
