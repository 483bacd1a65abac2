#pragma once

#include <vector>

#include "ot/drot/estimate.hpp"
#include "ot/exact/basis_tree.hpp"
#include "ot/masses.hpp"

namespace longgrain::ot {

// A strongly feasible starting tree that follows the estimate's plan as far as a tree can. The mass
// that it cannot place goes by the artificial root.
std::vector<Link> crash_basis(const Masses& masses, const Estimate& estimate);

}  // namespace longgrain::ot
