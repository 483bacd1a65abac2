// The steps of a solve that are the same wherever its costs come from.
#pragma once

#include <span>
#include <vector>

#include "longgrain/ot/solve.hpp"
#include "ot/entropic/dual.hpp"
#include "ot/masses.hpp"

namespace longgrain::ot::entropic {

struct Task {
  Dual dual;         // With the warm start's potentials, if there is one.
  double tolerance;  // The share of the mass that rounding in the weights may leave unmoved.
};

Task read_task(const Weights& weights, double eps, const Options& options);

// The values, with kAbsent for the nodes that have no mass or no allowed pair.
std::vector<double> as_partners(std::vector<double> values, const Side& side);

// A side that is not exact can shun its dear nodes, so only the least of its minima is a constant
// of the problem.
void level_minima(std::vector<double>& minima, const Side& side);

// The minima of the rows and then of the columns, from one pass over costs that forbid no pair.
Potentials finite_minima(const CostRows& cost, const Dual& dual, Context& context);

// Fills in all of the result but the checksum and the summary, of which it sets the status and the
// method. Throws Shortfall.
Result solve_task(Task task, const CostRows& cost, Potentials minima, const Options& options,
                  Context& context);

}  // namespace longgrain::ot::entropic
