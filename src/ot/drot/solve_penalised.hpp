#pragma once

#include "ot/drot/estimate.hpp"

namespace longgrain::ot {

// DROT with the problem's penalty, on a working set, to a relative gap of `tol`. `start` may be
// that of the unregularised problem. With `use_newton`, which is for a purely quadratic penalty,
// Newton's method takes over while the plan is wide. The method says whether it ever did.
Solved solve_penalised(const Problem& problem, Start start, double tol, bool use_newton,
                       Context& context);

}  // namespace longgrain::ot
