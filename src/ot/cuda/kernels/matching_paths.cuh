// Shortest augmenting paths, which make the matching exact. The steps follow one another, so what
// counts is the latency of each: one read of a row, one reduction in a warp, and one barrier.
#pragma once

#include "ot/cuda/kernels/matching_board.cuh"

namespace longgrain::LONGGRAIN_TARGET::matching {

// A lane keeps so many columns in its registers. Up to 128 columns are then a single warp's.
constexpr int kColumnsPerLane = 4;
constexpr int kColumnsPerWarp = kColumnsPerLane * kWarp;

struct Nearest {
  double distance;
  Place column;
  Place row;  // The one that it is matched to.

  // Among ties, a free column keeps the search short.
  __device__ void offer(const Nearest& other) {
    const bool is_freer = other.row == kUnmatched && row != kUnmatched;
    if (other.distance < distance || (other.distance == distance && is_freer)) *this = other;
  }
};

// One lane's part of Dijkstra's method.
template <class T>
class Search {
 public:
  __device__ explicit Search(const Square<T>& square) : square_(square) {
    for (int k = 0; k < kColumnsPerLane; ++k) {
      const bool exists = column(k) < square.size;
      distance_[k] = kInfinity;
      open_v_[k] = exists ? square.board->v[column(k)] : kAbsent;
      row_[k] = exists ? square.board->row_of[column(k)] : Place{0};
    }
  }

  // Goes on through the row of `last`. Returns the nearest of this lane's open columns.
  __device__ Nearest pass(const Nearest& last) {
    T costs[kColumnsPerLane];
    for (int k = 0; k < kColumnsPerLane; ++k) {
      costs[k] = entry(square_.cost, last.row, lesser(column(k), square_.size - 1));
    }
    const double offset = square_.board->offsets[last.row];
    const double u =
        last.column == kUnmatched ? 0 : square_.slack(last.row, last.column) - last.distance;
    Nearest nearest{kInfinity, 0, 0};
    for (int k = 0; k < kColumnsPerLane; ++k) {
      if (column(k) == last.column) open_v_[k] = kAbsent;
      if (open_v_[k] == kAbsent) continue;
      const double distance = ((costs[k] - offset) - open_v_[k]) - u;
      if (distance < distance_[k]) {
        distance_[k] = distance;
        square_.board->reached_from[column(k)] = last.row;
      }
      nearest.offer({distance_[k], static_cast<Place>(column(k)), row_[k]});
    }
    return nearest;
  }

  // Makes the path to a free column at that distance tight.
  __device__ void lower_potentials(double distance) const {
    for (int k = 0; k < kColumnsPerLane; ++k) {
      if (column(k) >= square_.size || open_v_[k] != kAbsent) continue;
      square_.board->v[column(k)] += distance_[k] - distance;
    }
  }

 private:
  __device__ static int column(int k) {
    return (warp_in_block() * kColumnsPerWarp) + (k * kWarp) + lane();
  }

  Square<T> square_;
  double distance_[kColumnsPerLane];
  double open_v_[kColumnsPerLane];  // kAbsent for the columns that the search has passed.
  Place row_[kColumnsPerLane];
};

// Whether this lane's is the one to stand for its warp.
__device__ inline bool is_nearest_in_warp(const Nearest& own) {
  const bool is_least = own.distance == least_of_lanes(own.distance, kWarp);
  const unsigned least = __ballot_sync(kAllLanes, is_least);
  const unsigned free = __ballot_sync(kAllLanes, is_least && own.row == kUnmatched);
  return lane() + 1 == __ffs(static_cast<int>(free != 0 ? free : least));
}

__device__ inline void flip_path(Board& board, Place column) {
  while (column != kUnmatched) {
    const Place row = board.reached_from[column];
    const Place given_up = board.column_of[row];
    board.row_of[column] = row;
    board.column_of[row] = column;
    column = given_up;
  }
}

// Matches one more row, in at most as many steps as there are columns. False if it can reach no
// free column. It begins and ends with the block at a barrier.
template <class T>
__device__ bool augment(const Square<T>& square, int start) {
  // Steps take turns with the two halves, so that none needs a barrier before it writes.
  __shared__ Nearest of_warps[2][kLargestMatching / kColumnsPerWarp];
  const int warps = (square.size + kColumnsPerWarp - 1) / kColumnsPerWarp;
  Search<T> search(square);
  Nearest nearest{0, kUnmatched, static_cast<Place>(start)};
  for (int half = 0; nearest.row != kUnmatched; half ^= 1) {
    if (warp_in_block() < warps) {
      const Nearest own = search.pass(nearest);
      if (is_nearest_in_warp(own)) of_warps[half][warp_in_block()] = own;
    }
    __syncthreads();
    nearest = of_warps[half][0];
    for (int warp = 1; warp < warps; ++warp) nearest.offer(of_warps[half][warp]);
    if (nearest.distance >= kLargestCost) return false;
  }
  search.lower_potentials(nearest.distance);
  if (thread_in_block() == 0) flip_path(*square.board, nearest.column);
  __syncthreads();
  return true;
}

}  // namespace longgrain::LONGGRAIN_TARGET::matching
