#pragma once

#include <cstdint>

#include "base/index.hpp"

namespace longgrain {

// A stateless stand-in for random numbers (the SplitMix64 finaliser). Unlike <random>'s
// distributions it gives the same values with every standard library, so results repeat.
constexpr std::uint64_t scramble(std::uint64_t key) {
  key += 0x9e3779b97f4a7c15U;
  key = (key ^ (key >> 30U)) * 0xbf58476d1ce4e5b9U;
  key = (key ^ (key >> 27U)) * 0x94d049bb133111ebU;
  return key ^ (key >> 31U);
}

// In [0, 1).
constexpr double scrambled_fraction(std::uint64_t key) {
  return static_cast<double>(scramble(key) >> 11U) * 0x1p-53;
}

// In [0, bound).
constexpr Index scrambled_below(std::uint64_t key, Index bound) {
  return static_cast<Index>(scrambled_fraction(key) * static_cast<double>(bound));
}

// Shuffles `items` in an order fixed by `seed`.
template <class Items>
void scramble_order(Items& items, std::uint64_t seed) {
  const std::uint64_t base = scramble(seed);
  for (auto count = static_cast<Index>(items.size()); count > 1; --count) {
    auto& other = items[scrambled_below(base + count, count)];
    const auto last = items[count - 1];
    items[count - 1] = other;
    other = last;
  }
}

}  // namespace longgrain
