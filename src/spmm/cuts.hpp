// Cutting a range of rows or columns into consecutive pieces.
#pragma once

#include <algorithm>
#include <vector>

#include "base/index.hpp"

namespace longgrain::spmm {

// The first of 0 to `count` at which the rising function `weight_before` reaches `weight`.
template <class Weight>
Index first_reaching(Index count, Index weight, const Weight& weight_before) {
  Index low = 0;
  for (Index high = count; low < high;) {
    const Index middle = low + ((high - low) / 2);
    if (weight_before(middle) < weight) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

class Cuts {
 public:
  Cuts() = default;
  explicit Cuts(std::vector<Index> starts) : starts_(std::move(starts)) {}

  static Cuts of_sizes(const std::vector<Index>& sizes) {
    Cuts cuts;
    for (const Index size : sizes) cuts.starts_.push_back(cuts.total() + size);
    return cuts;
  }

  // Each piece in turn takes what comes nearest to an equal share of the weight that is left, so
  // one heavy item does not starve the pieces after it.
  template <class Weight>
  static Cuts greedy(Index count, Index pieces, const Weight& weight_before) {
    Cuts cuts;
    for (Index left = pieces; left > 1; --left) {
      const Index begin = cuts.total();
      const Index done = weight_before(begin);
      const Index goal = done + ceil_div(weight_before(count) - done, left);
      Index end = std::max(begin, first_reaching(count, goal, weight_before));
      if (end > begin + 1 && goal - weight_before(end - 1) < weight_before(end) - goal) --end;
      cuts.starts_.push_back(end);
    }
    cuts.starts_.push_back(count);
    return cuts;
  }

  [[nodiscard]] Index pieces() const { return std::ssize(starts_) - 1; }
  [[nodiscard]] Index total() const { return starts_.back(); }
  [[nodiscard]] Range operator[](Index piece) const { return {starts_[piece], starts_[piece + 1]}; }
  [[nodiscard]] Index piece_of(Index item) const {
    return std::ranges::upper_bound(starts_, item) - starts_.begin() - 1;
  }

 private:
  std::vector<Index> starts_{0};
};

}  // namespace longgrain::spmm
