#pragma once

#include "device/kernel.cuh"
#include "ot/cuda/kernels/entries.hpp"

namespace longgrain::LONGGRAIN_TARGET {

using namespace ot::cuda;  // NOLINT(*-using-namespace): the kernels' own arguments.
using ot::kAbsent;
using ot::kInfinity;
using ot::kLargestCost;
using ot::Node;
using ot::Pair;

template <class T>
__device__ T entry(const Entries<T>& entries, Index row, Index column) {
  return entries.data[(row * entries.row_stride) + (column * entries.column_stride)];
}

}  // namespace longgrain::LONGGRAIN_TARGET
