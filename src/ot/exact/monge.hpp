#pragma once

#include "ot/problem.hpp"

namespace longgrain::ot {

// For costs with C_ij + C_kl <= C_il + C_kj wherever i < k and j < l, such as a convex function of
// the distance between sorted points on a line. Shipping in order is then optimal. The status is
// "converged" if float64 potentials have too few digits to prove it.
Solution solve_monge(const Problem& problem, Context& context);

}  // namespace longgrain::ot
