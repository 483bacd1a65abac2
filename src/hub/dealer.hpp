#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "base/index.hpp"

namespace longgrain::hub {

// Deals items to bins: each to the one that is then lightest for its weight. Equal items go round
// equal bins in order, from bin `first`.
class Dealer {
 public:
  // Some weight is above 0. A bin is judged with half of the largest item added, so that one with
  // little weight does not get an item just for being empty.
  Dealer(std::span<const double> weights, Index largest, int first = 0) {
    const int count = static_cast<int>(weights.size());
    const double start = static_cast<double>(largest) / 2;
    for (int turn = 0; turn < count; ++turn) {
      const int index = (first + turn) % count;
      if (weights[index] <= 0) continue;
      heap_.emplace_back(start / weights[index], static_cast<int>(bins_.size()));
      bins_.push_back({index, weights[index], start});
    }
    std::ranges::make_heap(heap_, std::greater());
  }

  int deal(Index size) {
    std::ranges::pop_heap(heap_, std::greater());
    Bin& bin = bins_[heap_.back().second];
    bin.load += static_cast<double>(size);
    heap_.back().first = bin.load / bin.weight;
    std::ranges::push_heap(heap_, std::greater());
    return bin.index;
  }

 private:
  struct Bin {
    int index;
    double weight, load;
  };

  std::vector<Bin> bins_;
  std::vector<std::pair<double, int>> heap_;  // No two are equal, so every library agrees.
};

}  // namespace longgrain::hub
