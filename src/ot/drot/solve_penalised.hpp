#pragma once

#include "ot/drot/estimate.hpp"

namespace longgrain::ot {

// DROT with the problem's penalty, on a working set, to a relative gap of `tol`. `start` may be
// that of the unregularised problem.
Solution solve_penalised(const Problem& problem, Start start, double tol, Context& context);

}  // namespace longgrain::ot
