#pragma once

#include "ot/problem.hpp"

namespace longgrain::ot {

// Throws Blocked if the capacities of a single row or column add up to less than its mass. That is
// the usual mistake, and one pass finds it. Any other shortage shows when flows are rounded.
void check_node_capacities(const Problem& problem, Context& context);

}  // namespace longgrain::ot
