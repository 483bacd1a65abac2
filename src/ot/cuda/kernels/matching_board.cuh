// What the threads of a block share while they match one problem, and how they read its rows.
#pragma once

#include <cstdint>

#include "ot/cuda/kernels/entries.cuh"
#include "ot/cuda/kernels/matching.hpp"

namespace longgrain::LONGGRAIN_TARGET::matching {

using Place = std::int16_t;      // A row, a column or kUnmatched.
using Bid = unsigned long long;  // NOLINT(*-runtime-int): what atomicMax takes.

struct Board {
  double v[kLargestMatching];
  double offsets[kLargestMatching];
  Bid bids[kLargestMatching];  // For each column, and 0 between rounds.
  Place row_of[kLargestMatching];
  Place column_of[kLargestMatching];
  Place bidders[kLargestMatching];
  Place reached_from[kLargestMatching];
  int bidder_count;
};

__device__ inline int threads_in_block() { return static_cast<int>(blockDim.x); }

// One thread's share of a row or a column: every `step`-th entry from `first`.
struct Share {
  int first;
  int step;
  bool leads;  // One lane of each row does, and writes what they all found.
};

template <class T>
struct Square {
  Entries<T> cost;
  int size;
  Board* board;

  [[nodiscard]] __device__ double slack(int row, int column) const {
    return (entry(cost, row, column) - board->offsets[row]) - board->v[column];
  }

  // Gives each row, or each column, to one thread.
  template <class Task>
  __device__ void for_each_place(const Task& task) const {
    for (int place = thread_in_block(); place < size; place += threads_in_block()) task(place);
  }

  // Calls task(k, share) for each k below `count`, on `share.step` neighbouring lanes that are to
  // read one row together. Few rows get many lanes each, to be done sooner, and many rows get few,
  // to save shuffles. Spare lanes repeat the last k, so whole warps call, and may shuffle.
  template <class Task>
  __device__ void share_out_rows(int count, const Task& task) const {
    constexpr int kFewestLanes = 4;
    constexpr int kEntriesWorthALane = 32;
    int lanes = kWarp;
    while (lanes > kFewestLanes && lanes * count > threads_in_block() &&
           lanes * kEntriesWorthALane > size) {
      lanes /= 2;
    }
    const int team = lane() / lanes;
    const int stride = threads_in_block() / lanes;
    for (int first = warp_in_block() * kWarp / lanes; first < count; first += stride) {
      const Share share{lane() % lanes, lanes, lane() % lanes == 0 && first + team < count};
      task(lesser(first + team, count - 1), share);
    }
  }

  // Calls visit(column, entry).
  template <class Visit>
  __device__ void read_row(int row, Share share, const Visit& visit) const {
    read_line(cost.data + (row * cost.row_stride), cost.column_stride, share, visit);
  }

  // Calls visit(row, entry).
  template <class Visit>
  __device__ void read_column(int column, const Visit& visit) const {
    read_line(cost.data + (column * cost.column_stride), cost.row_stride, {0, 1, true}, visit);
  }

 private:
  // One block cannot hide the latency of memory behind other warps, so loads go out in bursts.
  template <class Visit>
  __device__ void read_line(Pointer<const T> line, Index stride, Share share,
                            const Visit& visit) const {
    constexpr int kBurst = 8;
    for (int first = share.first; first < size; first += kBurst * share.step) {
      T burst[kBurst];
      for (int k = 0; k < kBurst; ++k) {
        burst[k] = line[lesser(first + (k * share.step), size - 1) * stride];
      }
      for (int k = 0; k < kBurst; ++k) {
        const int place = first + (k * share.step);
        if (place < size) visit(place, static_cast<double>(burst[k]));
      }
    }
  }
};

// The least over each run of `lanes` lanes, for all of them. Every lane of the warp must call it.
__device__ inline double least_of_lanes(double value, int lanes) {
  for (int distance = lanes / 2; distance > 0; distance /= 2) {
    value = lesser(value, __shfl_xor_sync(kAllLanes, value, distance));
  }
  return value;
}

}  // namespace longgrain::LONGGRAIN_TARGET::matching
