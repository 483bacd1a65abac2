#pragma once

#include "concord/form.hpp"

namespace longgrain::concord {

// All of F but l1.
struct Problem {
  Job* job;
  Table table;
  Scaling scaling;
  Weights weights;
  double l2;
  std::unique_ptr<Multiplier> s;

  // What multiplies w_ij in the gradient, beside S. An isolated column gets a variance of 1 here.
  [[nodiscard]] double ridge(Index row) const {
    return (2 * l2) + (scaling.is_isolated(row) ? 1 : 0);
  }
  [[nodiscard]] double curvature(Index row) const { return scaling.variances[row] + ridge(row); }
};

// Collective. Throws std::invalid_argument if it finds variables that no penalty keeps apart, and
// whose block of S is singular. For l1 = 0 and no forbidden edges, that is just when F is
// unbounded.
void require_bounded(const Problem& problem, double l1);

// Collective: F without its penalties, over the columns that are not isolated.
double loss(Job& job, const Multiplier& s, const Scaling& scaling, GraphView w);

}  // namespace longgrain::concord
