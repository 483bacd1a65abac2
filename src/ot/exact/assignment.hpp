#pragma once

#include <optional>

#include "ot/cost/dense_cost.hpp"
#include "ot/problem.hpp"

namespace longgrain::ot {

// Whether every row and column has the same mass.
bool is_matching(const Masses& masses);

// Whether the potentials prove a plan with no penalty to full precision.
bool is_proved_optimal(const Problem& problem, const Solution& solution);

// A square problem with uniform weights is a matching. Up to a few thousand rows, shortest paths or
// an auction often find it sooner than the general solver.
//
// Returns nothing for any other problem, or if it cannot prove its answer, to full precision or to
// `tol`, within the budget. The general solver, which is made for hard inputs, must then take over.
template <class T>
std::optional<Solution> try_assignment(const DenseCost<T>& cost, const Problem& problem,
                                       std::optional<double> tol, Context& context);

}  // namespace longgrain::ot
