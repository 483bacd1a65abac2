#pragma once

#include "ot/cuda/kernels/pack.cuh"

namespace longgrain::LONGGRAIN_TARGET {

// The largest y * height - (quadratic / 2) y^2, for y from 0 to `most`.
__device__ inline double conjugate(double height, double quadratic, double most) {
  const double y = height < quadratic * most ? height / quadratic : most;
  return y * (height - (quadratic / 2 * y));
}

template <class T>
class GapGauge {
 public:
  __device__ GapGauge(const MeasureGap<T>& job, const StrandPlace<T>& place)
      : state_(job.state), column_(place.column) {
    for (int k = 0; k < kWidth && place.inside; ++k) masses_.at[k] = job.column_masses[column_ + k];
  }

  __device__ void read_row(Index row) {
    const Index at = (row * state_.stride) + column_;
    const Pack<T> x = load(state_.x, at);
    const Pack<T> cost = load(state_.cost, at);
    const unsigned signs = mix_bits(at);
    for (int k = 0; k < kWidth; ++k) {
      const double z = (state_.u[row] + state_.v[column_ + k]) - cost.at[k];
      const bool covered = row < state_.covered_rows && column_ + k < state_.covered_columns;
      const double quadratic = covered ? state_.quadratic : 0;
      const bool in_group = covered && state_.group_weight > 0;
      if (const double flow = x.at[k]; flow > 0) {
        terms.gap += flow * ((quadratic / 2 * flow) - z);
        terms.value += flow * ((quadratic / 2 * flow) + cost.at[k]);
        sketch += ((signs >> (31 - k)) & 1U) != 0 ? x.at[k] : -x.at[k];
        if (in_group) flow_squares_.at[k] += flow * flow;
      }
      if (z > 0 && in_group) {
        heights_.at[k] += z;
        height_squares_.at[k] += z * z;
      } else if (z > 0) {
        const double capacity = state_.capacity ? state_.capacity[at + k] : kInfinity;
        terms.gap += conjugate(z, quadratic, lesser(masses_.at[k], capacity));
      }
    }
  }

  // Every thread of the block must call it. A group's first strand takes the group's terms.
  __device__ void close_groups(const StrandPlace<T>& place) {
    const int peers = place.index == place.strand.first_peer ? place.strand.peers : 0;
    const Sums flow_squares = place.sum_over(place.index, peers, flow_squares_);
    const Sums heights = place.sum_over(place.index, peers, heights_);
    const Sums height_squares = place.sum_over(place.index, peers, height_squares_);
    for (int k = 0; k < kWidth; ++k) {
      const double penalty = state_.group_weight * sqrt(flow_squares.at[k]);
      terms.gap += penalty;
      terms.value += penalty;
      const double norm = sqrt(height_squares.at[k]);
      if (norm <= state_.group_weight) continue;
      // The best entries are in proportion to Z, which ties their norm to their sum.
      terms.gap += conjugate(norm - state_.group_weight, state_.quadratic,
                             masses_.at[k] * norm / heights.at[k]);
    }
  }

  GapTerms terms{};
  T sketch = 0;

 private:
  static constexpr int kWidth = kPackWidth<T>;
  using Sums = Pack<double, kWidth>;

  DenseState<T> state_;
  Index column_;
  Sums masses_{};
  Sums flow_squares_{};
  Sums heights_{};
  Sums height_squares_{};
};

template <class T>
__global__ void __launch_bounds__(MeasureGap<T>::kThreads) measure_gap(MeasureGap<T> job) {
  constexpr int kThreads = MeasureGap<T>::kThreads;
  const StrandPlace<T> place(job.strands, job.across, job.state.stride);
  GapGauge<T> gauge(job, place);
  place.for_each_row([&](Index row) { gauge.read_row(row); });
  if (job.state.group_weight > 0) gauge.close_groups(place);
  const double moved = gauge.sketch - job.sketch[thread_in_grid()];
  job.sketch[thread_in_grid()] = gauge.sketch;
  const GapTerms terms{block_sum<kThreads>(gauge.terms.gap), block_sum<kThreads>(gauge.terms.value),
                       block_sum<kThreads>(moved * moved)};
  if (thread_in_block() == 0) job.terms[block_in_grid()] = terms;
}

}  // namespace longgrain::LONGGRAIN_TARGET
