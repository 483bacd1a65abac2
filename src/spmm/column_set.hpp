#pragma once

#include <bit>
#include <cstdint>
#include <vector>

#include "base/index.hpp"
#include "base/resources.hpp"

namespace longgrain::spmm {

// Some of A's columns, at two bits for each column that it has.
class ColumnSet {
 public:
  explicit ColumnSet(Index columns) {
    require_memory(static_cast<double>(columns) / 4, "a set of A's columns", "use a narrower A");
    words_.resize(ceil_div(columns, 64));
  }

  void insert(Index column) { words_[column / 64].bits |= bit(column); }

  // In rising order.
  std::vector<Index> list() {
    std::vector<Index> columns;
    for (Index at = 0; at < std::ssize(words_); ++at) {
      words_[at].before = std::ssize(columns);
      for (std::uint64_t left = words_[at].bits; left != 0; left &= left - 1) {
        columns.push_back((64 * at) + std::countr_zero(left));
      }
    }
    return columns;
  }

  // Within the latest list.
  [[nodiscard]] Index place_of(Index column) const {
    const Word& word = words_[column / 64];
    return word.before + std::popcount(word.bits & (bit(column) - 1));
  }

 private:
  struct Word {
    std::uint64_t bits = 0;
    Index before = 0;
  };

  static std::uint64_t bit(Index column) {
    return std::uint64_t{1} << (static_cast<std::uint64_t>(column) % 64);
  }

  std::vector<Word> words_;
};

}  // namespace longgrain::spmm
