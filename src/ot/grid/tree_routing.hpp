#pragma once

#include <vector>

#include "ot/exact/basis_tree.hpp"
#include "ot/masses.hpp"

namespace longgrain::ot {

// A plan whose shipments, if each walks along the tree, never cross an edge in both directions. It
// has no costs yet. This takes linear time, however long the walks are.
std::vector<Shipment> route_through(const BasisTree& tree, const Masses& masses);

}  // namespace longgrain::ot
