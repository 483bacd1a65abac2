#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "base/aligned_vector.hpp"
#include "ot/tiles/targets.hpp"

namespace longgrain::ot::tiles {

// A target, by its slot, and what `distance` gives for it.
struct Partner {
  Node slot;
  double cost;
};

// Asks for all of a point at once. A loop over it would wait for each cache line in turn.
template <class T>
void prefetch(std::span<const T> point) {
  constexpr std::size_t kLine = 64 / sizeof(T);
  for (std::size_t c = 0; c < std::min(point.size(), 16 * kLine); c += kLine) {
    __builtin_prefetch(&point[c]);
  }
}

// How many queries a thread should take against all the targets at once. A power of two.
Index strip_height(const Targets& targets);

// One thread's view of the costs from some queries to a run of targets. It holds lower bounds from
// a float32 product, or else the costs themselves, and is read one row at a time.
class Tile {
 public:
  struct Sifted {
    std::span<const Partner> partners;  // By rising slot.
    double rest;                        // No other target has a lower slack.
  };

  Tile(const Direction& direction, const Targets& targets)
      : direction_(&direction), targets_(&targets), kernels_(kernels_for(direction.isa)) {}

  // The queries come in rising order.
  void compute(std::span<const Node> queries, Range slots);

  // Turns to one of those queries, and leaves out the partners that it knows already. Returns
  // its bounds.
  const double* open_row(Index row, std::span<const Partner> known);

  // At least those targets among `slots` whose slack, cost - potential, is under `bar`.
  Sifted sift(Range slots, double bar);

 private:
  void recheck(Range slots, std::span<Partner> partners);

  const Direction* direction_;
  const Targets* targets_;
  Kernels kernels_;
  std::vector<Node> queries_;
  Range slots_;
  Node query_ = 0;         // Of the open row,
  double* row_ = nullptr;  // which lies in `bounds_`.

  AlignedVector<float> rounded_queries_;
  AlignedVector<float> products_;
  AlignedVector<double> bounds_;
  AlignedVector<double> costs_;
  std::vector<Node> places_;
  std::vector<Partner> partners_;
};

}  // namespace longgrain::ot::tiles
