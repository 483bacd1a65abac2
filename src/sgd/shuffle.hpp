#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <span>

#include "base/index.hpp"
#include "base/scramble.hpp"

namespace longgrain::sgd {

// A random order of [0, count) that takes no memory, so any thread can read any part of it. In a
// long order, eight neighbours stay together: their data then comes from memory in one stream, and
// no two threads write to one cache line of an array with a number for each term.
class Shuffle {
 public:
  Shuffle(Index count, std::uint64_t key)
      : count_(count),
        group_bits_(count >= kFewestForGroups ? 3 : 0),
        groups_(count >> group_bits_),
        bits_(std::bit_width(groups_)) {
    for (std::uint64_t& round : keys_) round = key = scramble(key);
  }

  [[nodiscard]] Index size() const { return count_; }

  // The items from position `first` on. Past the end it repeats the last.
  void read(Index first, std::span<Index> items) const {
    const Index within = (Index{1} << group_bits_) - 1;
    Index known = -1;
    Index start = 0;
    for (Index& item : items) {
      const Index position = first < count_ ? first++ : count_ - 1;
      if (position >> group_bits_ != known) {
        known = position >> group_bits_;
        start = static_cast<Index>(place_of(known)) << group_bits_;
      }
      item = start + (position & within);
    }
  }

 private:
  static constexpr Index kFewestForGroups = 8192;

  // Each round is one-to-one on numbers of `bits_` bits. Those out of range go round again.
  [[nodiscard]] std::uint64_t place_of(std::uint64_t group) const {
    if (group >= groups_) return group;
    const std::uint64_t mask = (std::uint64_t{1} << bits_) - 1;
    do {
      for (const std::uint64_t key : keys_) {
        group = ((group * (key | 1U)) + (key >> 32U)) & mask;
        group ^= group >> ((bits_ + 1) / 2);
      }
    } while (group >= groups_);
    return group;
  }

  Index count_;
  int group_bits_;
  std::uint64_t groups_;
  int bits_;
  std::array<std::uint64_t, 3> keys_{};
};

}  // namespace longgrain::sgd
