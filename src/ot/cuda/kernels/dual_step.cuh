#pragma once

#include "ot/cuda/kernels/dense.hpp"
#include "ot/cuda/kernels/entries.cuh"

namespace longgrain::LONGGRAIN_TARGET {

// Steps a warp's worth of nodes. Each warp of the block adds up a share of their partial sums.
template <class T>
__device__ void step_nodes(const DualSide<T>& side, Index first, double size, double shared) {
  constexpr int kWarps = DualStep<T>::kThreads / kWarp;
  __shared__ double shares[kWarps][kWarp];
  const Index node = first + lane();
  const Index parts = node < side.count ? side.parts : 0;
  double sum = 0;
#pragma unroll 4
  for (Index part = warp_in_block(); part < parts; part += kWarps) {
    sum += side.sums[(part * side.stride) + node];
  }
  __syncthreads();  // An earlier call may still be reading.
  shares[warp_in_block()][lane()] = sum;
  __syncthreads();
  if (warp_in_block() > 0 || node >= side.count) return;
  for (int warp = 1; warp < kWarps; ++warp) sum += shares[warp][lane()];
  const double residual = sum - side.masses[node];
  side.potentials[node] += size * (side.residuals[node] - (2 * residual) + shared);
  side.residuals[node] = residual;
}

// Every block adds up the total for itself, which is cheaper than a third launch.
template <class T>
__global__ void __launch_bounds__(DualStep<T>::kThreads) dual_step(DualStep<T> step) {
  constexpr int kThreads = DualStep<T>::kThreads;
  double total = 0;
#pragma unroll 4
  for (Index at = thread_in_block(); at < step.total_count; at += kThreads)
    total += step.totals[at];
  const double excess = block_sum<kThreads>(total) - 1;
  if (thread_in_grid() == 0) step.new_excess[0] = excess;
  const double m = step.rows.with_mass;
  const double n = step.columns.with_mass;
  const double shared = ((2 * excess) - step.old_excess[0]) / (m + n);

  const Index row_span = (step.rows.count + kWarp - 1) / kWarp * kWarp;
  for (Index first = block_in_grid() * kWarp; first < row_span + step.columns.count;
       first += Index{gridDim.x} * kWarp) {
    if (first < row_span) {
      step_nodes(step.rows, first, 1 / (step.rho[0] * n), shared);
    } else {
      step_nodes(step.columns, first - row_span, 1 / (step.rho[0] * m), shared);
    }
  }
}

}  // namespace longgrain::LONGGRAIN_TARGET
