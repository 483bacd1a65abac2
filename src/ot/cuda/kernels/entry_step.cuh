#pragma once

#include "ot/cuda/kernels/pack.cuh"

namespace longgrain::LONGGRAIN_TARGET {

// One thread's share of a step: a pack of columns, down some rows.
template <class T>
class EntryStepper {
 public:
  // What one row needs from memory. All that are in flight are loaded before any is used.
  struct Loaded {
    Pack<T> stored;
    Pack<T> cost;
  };

  __device__ EntryStepper(const EntryStep<T>& step, Index column)
      : state_(step.state),
        reads_cost_(step.reads_cost),
        column_(column),
        rho_(static_cast<T>(state_.rho[0])),
        shrink_(static_cast<T>(1 / (1 + (rho_ * state_.quadratic)))),
        v_(column < state_.stride ? scaled_v(state_, rho_, column) : Pack<T>{}) {}

  [[nodiscard]] __device__ bool has(Index row) const {
    return row < state_.rows && column_ < state_.stride;
  }

  [[nodiscard]] __device__ Loaded fetch(Index row, bool live) const {
    const Index at = (row * state_.stride) + column_;
    return {live ? load(state_.x, at) : Pack<T>{},
            reads_cost_ || !live ? load(state_.cost, at) : Pack<T>{}};
  }

  // Returns the sum of the pack's new entries.
  __device__ T advance(Index row, T u, bool live, const Loaded& loaded) {
    const Index at = (row * state_.stride) + column_;
    Pack<T> cost;
    Pack<T> next;
    for (int k = 0; k < kPackWidth<T>; ++k) {
      cost.at[k] = rho_ * loaded.cost.at[k];
      next.at[k] = greater(T{0}, (loaded.stored.at[k] - cost.at[k]) + (u + v_.at[k]));
    }
    if (next.sum() > 0 && row < state_.covered_rows) apply_prox(at, next);
    const T sum = next.sum();
    if (sum == 0 && !live) return 0;
    for (int k = 0; k < kPackWidth<T>; ++k) {
      column_sums.at[k] += next.at[k];
      if (reads_cost_ && sum != 0) next.at[k] -= cost.at[k];
    }
    store(state_.x, at, next);
    return sum;
  }

  Pack<T> column_sums{};

 private:
  __device__ void apply_prox(Index at, Pack<T>& next) const {
    for (int k = 0; k < kPackWidth<T>; ++k) {
      if (column_ + k < state_.covered_columns) next.at[k] *= shrink_;
    }
    if (!state_.capacity) return;
    const Pack<T> capacity = load(state_.capacity, at);
    for (int k = 0; k < kPackWidth<T>; ++k) next.at[k] = lesser(next.at[k], capacity.at[k]);
  }

  DenseState<T> state_;
  bool reads_cost_;
  Index column_;
  T rho_;
  T shrink_;
  Pack<T> v_;
};

// Adds up the warps' sums of each column, and then those.
template <class T>
__device__ void store_column_sums(const EntryStep<T>& step, Index column, Pack<T> sums) {
  __shared__ Pack<T> warp_sums[EntryStep<T>::kWarps][kWarp];
  warp_sums[warp_in_block()][lane()] = sums;
  __syncthreads();
  if (warp_in_block() > 0) return;
  for (int warp = 1; warp < EntryStep<T>::kWarps; ++warp) {
    const Pack<T> part = warp_sums[warp][lane()];
    for (int k = 0; k < kPackWidth<T>; ++k) sums.at[k] += part.at[k];
  }
  const Index band = block_in_grid() / step.sums.across;
  if (column < step.state.stride) {
    store(step.sums.columns, (band * step.state.stride) + column, sums);
  }
  const double total = lane_sum(static_cast<double>(sums.sum()));
  if (lane() == 0) step.sums.totals[block_in_grid()] = total;
}

template <class T>
__global__ void __launch_bounds__(EntryStep<T>::kThreads, 3) entry_step(EntryStep<T> step) {
  constexpr int kInFlight = EntryStep<T>::kRowsInFlight;
  const Index band = block_in_grid() / step.sums.across;
  const Index tile = block_in_grid() % step.sums.across;
  const Index column = ((tile * kWarp) + lane()) * kPackWidth<T>;
  const Index top = ((band * EntryStep<T>::kWarps) + warp_in_block()) * step.depth;
  const bool keeps_a_row = lane() < step.depth && top + lane() < step.state.rows;
  __shared__ T scaled_u[EntryStep<T>::kWarps][EntryStep<T>::kDeepest];
  T* u = scaled_u[warp_in_block()];
  if (keeps_a_row) u[lane()] = static_cast<T>(step.state.rho[0] * step.state.u[top + lane()]);
  __syncwarp();

  EntryStepper<T> stepper(step, column);
  const std::uint32_t was_live = step.live[thread_in_grid()];
  std::uint32_t is_live = 0;
  T row_sum = 0;  // Lane r keeps that of row r, so that the warp stores them together.
  for (int first = 0; first < step.depth && top + first < step.state.rows; first += kInFlight) {
    const auto live = [&](int k) { return ((was_live >> (first + k)) & 1U) != 0; };
    typename EntryStepper<T>::Loaded loaded[kInFlight]{};
#pragma unroll
    for (int k = 0; k < kInFlight; ++k) {
      if (stepper.has(top + first + k)) loaded[k] = stepper.fetch(top + first + k, live(k));
    }
#pragma unroll
    for (int k = 0; k < kInFlight; ++k) {
      const Index row = top + first + k;
      T sum = stepper.has(row) ? stepper.advance(row, u[first + k], live(k), loaded[k]) : 0;
      if (sum != 0) is_live |= 1U << (first + k);
      if (__ballot_sync(kAllLanes, sum != 0) == 0) continue;
      sum = lane_sum(sum);
      if (lane() == first + k) row_sum = sum;
    }
  }
  step.live[thread_in_grid()] = is_live;
  if (keeps_a_row) {
    step.sums.rows[(tile * step.state.rows) + top + lane()] = row_sum;
  }
  store_column_sums(step, column, stepper.column_sums);
}

}  // namespace longgrain::LONGGRAIN_TARGET
