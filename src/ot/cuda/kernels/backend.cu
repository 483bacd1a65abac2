// The one file that nvcc compiles. The emulator compiles it too, as plain C++.
#include "ot/cuda/kernels/backend.hpp"

#include "ot/cuda/kernels/distances.cuh"
#include "ot/cuda/kernels/dual_step.cuh"
#include "ot/cuda/kernels/entry_step.cuh"
#include "ot/cuda/kernels/gap.cuh"
#include "ot/cuda/kernels/group_step.cuh"
#include "ot/cuda/kernels/matching.cuh"
#include "ot/cuda/kernels/matrix.cuh"
#include "ot/cuda/kernels/pricing.cuh"
#include "ot/cuda/kernels/working_set.cuh"

namespace longgrain::LONGGRAIN_TARGET {

namespace {

template <class T>
void add_kernels(device::KernelTable& table) {
  add_matrix_kernels<T>(table);
  add_pricing_kernels<T>(table);
  add_kernel(table, entry_step<T>);
  add_kernel(table, group_step<T>);
  add_kernel(table, dual_step<T>);
  add_kernel(table, measure_gap<T>);
  add_kernel(table, slice_step<T>);
  add_kernel(table, row_step<T>);
  add_kernel(table, widen_points<T>);
  add_kernel(table, scale_points<T>);
  add_kernel(table, find_matchings<T>);
}

}  // namespace

device::KernelTable transport_kernels() {
  device::KernelTable table;
  add_kernels<float>(table);
  add_kernels<double>(table);
  add_kernel(table, choose_points);
  add_kernel(table, form_distances);
  add_kernel(table, form_many_distances);
  add_kernel(table, gather_distances);
  return table;
}

}  // namespace longgrain::LONGGRAIN_TARGET
