#pragma once

#include <algorithm>
#include <cmath>

namespace longgrain::ot {

// How far some steps moved the plan and the potentials, in the norms that the step sizes define.
struct Movement {
  double primal = 0;
  double dual = 0;
  bool held_back = false;  // Some potential went as far as it might.

  // A factor for rho. Splitting is fastest when both sides have equally far to go, and how far they
  // just went is the best guide to that. With an `eagerness` of 1, it would even them out at once.
  [[nodiscard]] double rebalancing(double eagerness) const {
    if (primal == dual) return 1;
    return std::clamp(std::pow(primal / dual, eagerness), 0.5, 2.0);
  }
};

}  // namespace longgrain::ot
