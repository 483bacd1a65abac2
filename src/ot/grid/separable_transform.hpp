#pragma once

#include <span>
#include <vector>

#include "ot/grid/lattice.hpp"
#include "ot/kernels/tree_search.hpp"

namespace longgrain::ot {

constexpr Node kNoPartner = -1;

// Whether the distance is a sum over the axes.
inline bool is_separable(Norm norm) { return norm == Norm::kSquared || norm == Norm::kCityblock; }

// For each cell of `from`, a cell of `to` with the least distance - potential, or kNoPartner if all
// are absent. The norm must be separable. The minimum is then taken one axis at a time, and each
// line takes linear time, so this does the work of a pass over C in O(m + n).
std::vector<Node> best_partners(const Lattice& from, const Lattice& to,
                                std::span<const double> potentials, Norm norm);

}  // namespace longgrain::ot
