// The city-block and Chebyshev distances between cells are those of the shortest walks from
// neighbour to neighbour. So transport is a flow on that graph, with a few arcs for each cell.
#pragma once

#include "ot/grid/lattice.hpp"
#include "ot/kernels/tree_search.hpp"
#include "ot/problem.hpp"

namespace longgrain::ot {

// The smallest regular lattice that holds two others.
Lattice hull_of(const Lattice& first, const Lattice& second);

// The problem's rows are the cells of `from` and its columns those of `to`. Both are regular. Of
// its cost source, only `gather` is used.
Solution solve_neighbour_flow(const Problem& problem, const Lattice& from, const Lattice& to,
                              Norm norm, Context& context);

}  // namespace longgrain::ot
