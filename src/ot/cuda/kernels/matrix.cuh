#pragma once

#include "ot/cuda/kernels/entries.cuh"
#include "ot/cuda/kernels/matrix.hpp"

namespace longgrain::LONGGRAIN_TARGET {

template <class From, class To>
__global__ void copy_entries(CopyEntries<From, To> copy) {
  const Index i = thread_in_grid() / copy.width;
  const Index j = thread_in_grid() % copy.width;
  if (i >= copy.height) return;
  To value = copy.rows ? entry(copy.from, copy.rows[i], copy.columns[j]) : entry(copy.from, i, j);
  if (copy.addend.data) value = static_cast<To>(value + entry(copy.addend, i, j));
  copy.to[thread_in_grid()] = value;
}

template <class T>
__global__ void gather_entries(GatherEntries<T> gather) {
  const Index k = thread_in_grid();
  if (k >= gather.count) return;
  gather.values[k] = entry(gather.from, gather.pairs[k].row, gather.pairs[k].column);
}

template <class T>
__global__ void scatter_entries(ScatterEntries<T> scatter) {
  const Index k = thread_in_grid();
  if (k < scatter.count) scatter.to[scatter.places[k]] = scatter.values[k];
}

template <class T>
__global__ void reduce_costs(ReduceCosts<T> job) {
  const Index i = thread_in_grid() / job.from.columns;
  const Index j = thread_in_grid() % job.from.columns;
  if (i >= job.from.rows) return;
  const double cost = entry(job.from, i, j) - (job.offsets ? job.offsets[i] : 0);
  const double reduced = (cost - job.v[j]) - job.u[i];
  const bool allowed = cost < kLargestCost && reduced <= job.largest;
  job.to[job.row_starts[i] + j] =
      static_cast<T>(allowed ? greater(reduced, -job.largest) : kInfinity);
}

template <class T>
void add_matrix_kernels(device::KernelTable& table) {
  add_kernel(table, copy_entries<T, T>);
  add_kernel(table, copy_entries<T, double>);
  add_kernel(table, gather_entries<T>);
  add_kernel(table, scatter_entries<T>);
  add_kernel(table, reduce_costs<T>);
}

}  // namespace longgrain::LONGGRAIN_TARGET
