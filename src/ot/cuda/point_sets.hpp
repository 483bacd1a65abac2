#pragma once

#include <span>
#include <vector>

#include "longgrain/ot/points.hpp"
#include "ot/cuda/kernels/points.hpp"
#include "ot/cuda/staging.hpp"

namespace longgrain::ot::cuda {

// Sets of points on a device, as `read_clouds` would give them on the host.
struct PointSets {
  std::vector<Points> sets;
  std::vector<Node> first_bad;  // Of each set. Beyond its last point if all are good.
  device::Array<double> storage;

  [[nodiscard]] bool is_good(Index set) const { return first_bad[set] >= sets[set].size; }
};

// Widens, checks and scales all the sets in the same launches. None may be empty.
template <class T>
PointSets read_point_sets(std::span<const NamedView<T>> given, Metric metric,
                          device::Stream& stream, Context& context);

// Throws for all that `read_clouds` does. Only a bad point is copied to the host.
template <class T>
PointSets read_point_pair(MatrixView<T> x, MatrixView<T> y, Metric metric, device::Stream& stream,
                          Context& context);

}  // namespace longgrain::ot::cuda
