#pragma once

#include <vector>

#include "ot/framing.hpp"
#include "ot/masses.hpp"
#include "ot/sparse/sparse_cost.hpp"

namespace longgrain::ot {

// Any plan at all, with no costs.
//
// Throws Infeasible if a few pairs per node allow no plan, as a graph of near neighbours seldom
// does. A maximum flow shows that far sooner than a solver, which would first look for the
// cheapest way to place the rest. With many pairs per node this leaves the question to the solver,
// and returns nothing.
std::vector<Shipment> find_feasible_plan(const SparseCost& cost, const Masses& masses,
                                         Framing framing, Context& context);

}  // namespace longgrain::ot
