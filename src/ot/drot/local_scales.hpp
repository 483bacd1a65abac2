#pragma once

#include <vector>

#include "ot/working_set.hpp"

namespace longgrain::ot {

// The cost scale is that of a typical node. In the tails of a cloud the points lie so far apart
// that it is thousands of times larger, and steps of one size would leave those potentials behind.
// These are the square roots of each node's own scale, in units of the typical one.
struct LocalScales {
  // All 1.
  explicit LocalScales(const WorkingSet& set) : rows(set.rows(), 1), columns(set.columns(), 1) {}

  // From how much worse each node's arcs are than its best. Never under 1, since ties say nothing
  // of how far a potential has to go.
  LocalScales(const WorkingSet& set, const Potentials& potentials, double cost_scale);

  std::vector<double> rows;
  std::vector<double> columns;
};

}  // namespace longgrain::ot
