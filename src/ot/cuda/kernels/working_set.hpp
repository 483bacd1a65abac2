// The step on a working set, as SparseStep and step_rows define it, in the same layout. The rows
// gather their sums in a second launch, so that no float is added atomically.
#pragma once

#include <cstdint>

#include "ot/cuda/kernels/entries.hpp"
#include "ot/kernels/kernels.hpp"

namespace longgrain::ot::cuda {

// Nodes, on a device.
template <class T>
struct DeviceNodes {
  Pointer<T> potential;
  Pointer<const T> anchor;
  Pointer<const T> mass;
  Pointer<const T> step;
  Pointer<T> image;
  Pointer<const T> reach;
};

// A block for each slice. Each column of it is cut into runs, a thread for each.
template <class T>
struct SliceStep {
  static constexpr int kRuns = 32;
  static constexpr int kThreads = kRuns * kSliceWidth;
  Pointer<const Index> start;
  Pointer<const Node> row;
  Pointer<const T> cost;
  Pointer<const T> step;
  Pointer<const T> anchor;
  Pointer<const T> link;      // Null if there is no shrinkage.
  Pointer<const T> capacity;  // Null for none.
  T quadratic;
  T group;
  T keep;
  Pointer<const T> u;
  DeviceNodes<T> columns;
  Pointer<T> x;
  Pointer<T> image;
  Pointer<T> reflected;
};

template <class T>
struct RowStep {
  static constexpr int kThreads = 256;
  static constexpr int kLanesPerRow = 8;
  Index count;
  Pointer<const Index> start;    // count + 1 places in `entries`
  Pointer<const Index> entries;  // Row by row.
  Pointer<const T> reflected;
  T keep;
  DeviceNodes<T> rows;
};

}  // namespace longgrain::ot::cuda
