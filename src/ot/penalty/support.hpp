// The working set of a regularised problem. Its plan can be far wider than a few pairs a node, so
// the set is found by a threshold: it covers every pair whose Z = u + v - C is near or above zero.
#pragma once

#include <vector>

#include "ot/problem.hpp"
#include "ot/working_set.hpp"

namespace longgrain::ot {

// Makes the set every pair with Z > -margin, the arcs that have flow, and `extra`, which need no
// costs. Flows are kept. Each column comes in the penalty's order.
void cover(const Problem& problem, WorkingSet& set, const Potentials& potentials, double margin,
           std::vector<Arc> extra, Context& context);

struct PenalisedBound {
  Potentials potentials;
  double conjugate = 0;
};

// Keeps u, and takes the best v for it that the set's margin can vouch for.
PenalisedBound penalised_bound(const Problem& problem, const WorkingSet& set,
                               const Potentials& potentials, double margin, Context& context);

// The mean of Z over the flows: how far the penalty holds the potentials above u + v = C.
double mean_height(const WorkingSet& set, const Potentials& potentials);

}  // namespace longgrain::ot
