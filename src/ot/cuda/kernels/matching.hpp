#pragma once

#include "ot/cuda/kernels/entries.hpp"

namespace longgrain::ot::cuda {

// The most rows whose state fits in the shared memory of a block.
constexpr int kLargestMatching = 1024;
constexpr Node kUnmatched = -1;

// What comes back for row k and column k. As in a CostSource, costs are less their row's offset.
struct Match {
  double offset;
  double cost;
  double u;  // The c-transform of v, so the two prove a bound whatever else went wrong.
  double v;
  Node column;
};

template <class T>
struct MatchingJob {
  Entries<T> cost;  // Square. Its entries need not have been checked.
  Pointer<Match> matches;
};

// A block for each job finds a cheapest perfect matching. If there is none, or if an entry is not a
// valid cost, it sets only the first match's column, to kUnmatched.
//
// A block may have any whole number of warps up to kThreads, but a thread for each row until then.
// The answer depends neither on that number nor on the order in which threads run.
template <class T>
struct FindMatchings {
  static constexpr int kThreads = 512;

  Pointer<const MatchingJob<T>> jobs;
  bool with_auction;  // Far faster, but costs of very different sizes can swamp its potentials.
};

}  // namespace longgrain::ot::cuda
