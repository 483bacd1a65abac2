// Each of these kernels gives a pair the very bits of `ot::distance`.
#pragma once

#include "ot/cuda/kernels/points.hpp"

namespace longgrain::ot::cuda {

// The distances from each point of x to each of y, in C order.
struct DistanceJob {
  static constexpr int kTile = 32;  // A block forms so many rows by so many columns.

  Points x;
  Points y;
  Norm norm;
  Pointer<double> distances;

  [[nodiscard]] Index blocks() const { return ceil_div(x.size, kTile) * ceil_div(y.size, kTile); }
};

struct FormDistances {
  static constexpr int kThreads = 128;

  DistanceJob job;
};

struct FormManyDistances {
  static constexpr int kThreads = FormDistances::kThreads;

  Jobs<DistanceJob> jobs;
};

// A thread for each pair.
struct GatherDistances {
  static constexpr int kThreads = 128;

  Points x;
  Points y;
  Norm norm;
  Pointer<const Pair> pairs;
  Index count;
  Pointer<double> distances;
};

}  // namespace longgrain::ot::cuda
