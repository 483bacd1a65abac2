// What both readers do to the arrays that they fill.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <span>
#include <tuple>
#include <vector>

#include "base/monitor.hpp"
#include "longgrain/base/sparse_view.hpp"

namespace longgrain::io {

constexpr Index kMostNarrow = std::numeric_limits<std::int32_t>::max();

// Removes each entry for which drops(at, previous) holds, in place. `previous` is where the last
// entry kept from that row now lies, or -1.
template <class Integer, class Drops>
void drop_entries(SparseMatrix<double, Integer>& matrix, Monitor& monitor, const Drops& drops) {
  Integer kept = 0;
  for (Index row = 0, at = 0; row < matrix.rows; ++row) {
    monitor.poll_every(1024, row);
    for (; at < matrix.row_start[row + 1]; ++at) {
      if (drops(at, kept > matrix.row_start[row] ? kept - 1 : -1)) continue;
      matrix.column[kept] = matrix.column[at];
      matrix.value[kept++] = matrix.value[at];
    }
    matrix.row_start[row + 1] = kept;
  }
  matrix.column.resize(kept);
  matrix.value.resize(kept);
}

// Sorts a row by column. Entries of one column keep their order, so their sum has one value.
class RowSorter {
 public:
  template <class Integer>
  void sort(std::span<Integer> column, std::span<double> value) {
    entries_.clear();
    for (Index at = 0; at < std::ssize(column); ++at)
      entries_.push_back({column[at], at, value[at]});
    std::ranges::sort(entries_, [](const Entry& first, const Entry& second) {
      return std::tie(first.column, first.place) < std::tie(second.column, second.place);
    });
    for (Index at = 0; at < std::ssize(column); ++at) {
      column[at] = static_cast<Integer>(entries_[at].column);
      value[at] = entries_[at].value;
    }
  }

 private:
  struct Entry {
    Index column;
    Index place;
    double value;
  };
  std::vector<Entry> entries_;
};

}  // namespace longgrain::io
