// The steps of a solve that are the same wherever its costs come from.
#pragma once

#include <functional>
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

// From one side's potentials, some of them kAbsent, to each other node's least cost less those.
using Transform = std::function<std::vector<double>(std::vector<double>)>;

Potentials find_minima(const Dual& dual, const Transform& for_rows, const Transform& for_columns);

// Fills in all of the result but the checksum and the summary, of which it sets the status alone.
// Throws Shortfall.
Result solve_task(Task task, const CostRows& cost, Potentials minima, const Options& options,
                  Context& context);

}  // namespace longgrain::ot::entropic
