#pragma once

#include "ot/drot/estimate.hpp"

namespace longgrain::ot {

// DROT on a working set, until a rounded plan is within `tol` of a proved lower bound.
Solution solve_sparse(const Problem& problem, Start start, double tol, Context& context);

}  // namespace longgrain::ot
