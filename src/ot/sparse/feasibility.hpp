#pragma once

#include "ot/framing.hpp"
#include "ot/masses.hpp"
#include "ot/sparse/sparse_cost.hpp"

namespace longgrain::ot {

// Throws Infeasible if a few pairs per node allow no plan, as a graph of near neighbours seldom
// does. A maximum flow shows that far sooner than a solver, which would first look for the
// cheapest way to place the rest. With many pairs per node this leaves the question to the solver.
void check_feasible(const SparseCost& cost, const Masses& masses, Framing framing,
                    Context& context);

}  // namespace longgrain::ot
