#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "ot/kernels/tree_search.hpp"
#include "ot/types.hpp"

namespace longgrain::ot {

// The kernels round in just this way, so a pair has one cost however it is found.
inline double distance(Norm norm, std::span<const double> from, const double* to,
                       Index stride = 1) {
  double total = 0;
  for (Index c = 0; c < std::ssize(from); ++c) {
    const double step = to[c * stride] - from[c];
    if (norm == Norm::kCityblock) {
      total += std::abs(step);
    } else if (norm == Norm::kChebyshev) {
      total = std::max(total, std::abs(step));
    } else {
      total += step * step;
    }
  }
  return norm == Norm::kEuclidean ? std::sqrt(total) : total;
}

}  // namespace longgrain::ot
