#pragma once

#include <optional>

#include "ot/cost/dense_cost.hpp"
#include "ot/problem.hpp"

namespace longgrain::ot {

// Whether every row and column has the same mass.
bool is_matching(const Masses& masses);

// Whether the potentials prove a plan with no penalty to full precision.
bool is_proved_optimal(const Problem& problem, const Solution& solution);

// A small square problem with uniform weights is a matching, and shortest augmenting paths (Jonker
// and Volgenant, 1987) find it sooner than the simplex: each step is one vector pass over a row.
//
// Returns nothing for any other problem, or if it cannot prove its answer to full precision within
// the budget. The general solver, which is made for hard inputs, must then take over.
template <class T>
std::optional<Solution> try_assignment(const DenseCost<T>& cost, const Problem& problem,
                                       Context& context);

}  // namespace longgrain::ot
