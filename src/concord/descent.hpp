#pragma once

#include "concord/working_set.hpp"

namespace longgrain::concord {

struct Goal {
  double l1;
  double tol;
  Index max_iter;
};

struct Outcome {
  Status status;
  Index iterations;
  double residual;
};

// Collective: minimises F over the working set, in place. Every rank takes the same steps.
Outcome descend(const Problem& problem, WorkingSet& set, const Goal& goal);

}  // namespace longgrain::concord
