#pragma once

#include <algorithm>
#include <span>
#include <utility>

#include "sgd/cut/graph.hpp"

namespace longgrain::sgd::cut {

// Moves x to the nearest point that is at least 0 and sums to 1, which is max(x - t, 0) for some t.
// Michelot's iteration raises t until no more entries fall below it. Measuring from the largest
// entry keeps that accurate however far away x is.
inline void project_on_simplex(std::span<double> x) {
  const double largest = *std::ranges::max_element(x);
  double threshold = -1;
  for (int before = -1, count = 0; count != before;) {
    before = std::exchange(count, 0);
    double sum = 0;
    for (const double entry : x) {
      const bool above = entry - largest > threshold;
      sum += above ? entry - largest : 0;
      count += above ? 1 : 0;
    }
    threshold = std::max(threshold, (sum - 1) / std::max(count, 1));
  }
  for (double& entry : x) entry = std::max(entry - largest - threshold, 0.0);
}

inline Label nearest_vertex(std::span<const double> x) {
  return static_cast<Label>(std::ranges::max_element(x) - x.begin());
}

}  // namespace longgrain::sgd::cut
