#pragma once

#include "ot/cuda/kernels/pack.cuh"

namespace longgrain::LONGGRAIN_TARGET {

// What the prox multiplies each column of a group by, given the sums of its squares.
template <class T>
__device__ Pack<T> group_factors(const DenseState<T>& state, const StrandPlace<T>& place,
                                 const Pack<T>& squares) {
  const double rho = state.rho[0];
  const auto pull = static_cast<T>(rho * state.group_weight);
  const auto shrink = static_cast<T>(1 / (1 + (rho * state.quadratic)));
  Pack<T> factors;
  for (int k = 0; k < kPackWidth<T>; ++k) {
    const bool covered =
        place.strand.first_row < state.covered_rows && place.column + k < state.covered_columns;
    const auto norm = static_cast<T>(sqrt(squares.at[k]));
    const T factor = norm > pull ? (1 - (pull / norm)) * shrink : 0;
    factors.at[k] = covered ? factor : 1;
  }
  return factors;
}

template <class T>
__global__ void __launch_bounds__(GroupStep<T>::kThreads) group_step(GroupStep<T> step) {
  const DenseState<T> state = step.state;
  const StrandPlace<T> place(step.strands, step.sums.across, state.stride);
  const Strand& strand = place.strand;
  const double rho = state.rho[0];
  const Pack<T> v = place.inside ? scaled_v(state, rho, place.column) : Pack<T>{};
  const auto start_of = [&](Index row) { return (row * state.stride) + place.column; };
  const auto clamped = [&](Index row, Pack<T> x) {
    const Pack<T> cost = load(state.cost, start_of(row));
    const auto u = static_cast<T>(rho * state.u[row]);
    for (int k = 0; k < kPackWidth<T>; ++k) {
      x.at[k] = greater(T{0}, x.at[k] + ((u + v.at[k]) - (static_cast<T>(rho) * cost.at[k])));
    }
    return x;
  };

  Pack<T> squares{};
  T old_mass = 0;
  place.for_each_row([&](Index row) {
    const Pack<T> x = load(state.x, start_of(row));
    const Pack<T> y = clamped(row, x);
    for (int k = 0; k < kPackWidth<T>; ++k) squares.at[k] += y.at[k] * y.at[k];
    old_mass += x.sum();
  });
  const Pack<T> factors =
      group_factors(state, place, place.sum_over(strand.first_peer, strand.peers, squares));
  const bool changes = place.inside && (old_mass > 0 || factors.sum() > 0);

  Pack<T> column_sums{};
  for (Index round = 0; round < strand.rounds; ++round) {
    const Index row = strand.first_row + (round * strand.peers);
    Pack<T> next{};
    if (changes && row < strand.end_row) {
      next = clamped(row, load(state.x, start_of(row)));
      for (int k = 0; k < kPackWidth<T>; ++k) {
        next.at[k] *= factors.at[k];
        column_sums.at[k] += next.at[k];
      }
      store(state.x, start_of(row), next);
    }
    const T row_sum = lane_sum<kPacksAcross>(next.sum());
    if (row < strand.end_row && thread_in_block() % kPacksAcross == 0) {
      step.sums.rows[(place.tile * state.rows) + row] = row_sum;
    }
  }

  const bool adds_up = place.index == 0 && place.inside;
  column_sums = place.sum_over(0, adds_up ? kStrands : 0, column_sums);
  if (adds_up) store(step.sums.columns, (place.band * state.stride) + place.column, column_sums);
  if (warp_in_block() > 0) return;
  const double total = lane_sum<kPacksAcross>(static_cast<double>(column_sums.sum()));
  if (thread_in_block() == 0) step.sums.totals[block_in_grid()] = total;
}

}  // namespace longgrain::LONGGRAIN_TARGET
