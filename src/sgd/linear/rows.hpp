// The caller's samples, a row at a time and in one form, so that each method is compiled once.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "base/index.hpp"
#include "longgrain/sgd/linear.hpp"

namespace longgrain::sgd {

struct Row {
  const std::int32_t* column;
  const double* value;
  Index size;
};

// Rows of doubles with 32-bit columns are read in place. Any other is converted on each visit,
// while it is in the cache, and a dense one loses its zeros.
class Rows {
 public:
  // Throws std::invalid_argument if the shape or the offsets are wrong. It reads no entry.
  Rows(const Samples& samples, int parts);

  [[nodiscard]] Index size() const { return rows_; }
  [[nodiscard]] Index columns() const { return columns_; }
  [[nodiscard]] Index stored() const { return stored_; }

  // Valid until the part reads another. A column too large for 32 bits comes out as -1.
  [[nodiscard]] Row read(Index row, int part) const {
    if (!in_place_.row_start.data()) return convert(row, part);
    const Index start = in_place_.row_start[row];
    return {in_place_.column.data() + start, in_place_.value.data() + start,
            in_place_.row_start[row + 1] - start};
  }

  // For a row that is due in some steps, and then again shortly before it is read. These are
  // always inlined, since g++ drops a call to a function that only prefetches.
  [[gnu::always_inline]] void prefetch_offset(Index row) const {
    __builtin_prefetch(offsets_.first + (row * offsets_.item_bytes));
  }
  [[gnu::always_inline]] void prefetch(Index row) const {
    if (offsets_.item_bytes == 0) return;
    const Range entries{offset(row), offset(row + 1)};
    column_bytes_.prefetch(entries);
    value_bytes_.prefetch(entries);
  }

  // Fetches the blocks of `width` numbers that a row's columns pick, unless they all fit the cache.
  // The row itself should have been prefetched some steps before.
  [[gnu::always_inline]] void prefetch_blocks(Index row, const double* blocks, Index width) const {
    constexpr Index kFewestToPrefetch = Index{1} << 19;
    if (columns_ * width < kFewestToPrefetch || offsets_.item_bytes == 0 || !blocks) return;
    for (Index at = offset(row), end = offset(row + 1); at < end; ++at) {
      // In unsigned integers, since the first pass has not yet checked this column.
      const auto bytes = static_cast<std::uintptr_t>(column_bytes_.integer(at)) * 8 * width;
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      __builtin_prefetch(reinterpret_cast<void*>(reinterpret_cast<std::uintptr_t>(blocks) + bytes));
    }
  }

 private:
  struct Bytes {
    const char* first = nullptr;
    Index item_bytes = 0;

    [[nodiscard]] Index integer(Index at) const {
      return item_bytes == sizeof(std::int32_t) ? reinterpret_cast<const std::int32_t*>(first)[at]
                                                : reinterpret_cast<const std::int64_t*>(first)[at];
    }

    [[gnu::always_inline]] void prefetch(Range items) const {
      constexpr Index kLine = 64;
      constexpr Index kMost = 16 * kLine;  // The hardware follows a longer row by itself.
      const char* from = first + (items.begin * item_bytes);
      const Index bytes = std::min(items.size() * item_bytes, kMost);
      for (Index at = 0; at < bytes; at += kLine) __builtin_prefetch(from + at);
    }
  };

  struct alignas(128) Scratch {
    std::vector<std::int32_t> column;
    std::vector<double> value;
  };

  [[nodiscard]] Index offset(Index row) const { return offsets_.integer(row); }

  template <class Value, class Integer>
  void adopt(const SparseView<Value, Integer>& matrix);
  template <class Value>
  void adopt(const MatrixView<Value>& matrix);

  [[nodiscard]] Row convert(Index row, int part) const;

  Samples samples_;
  SparseView<double, std::int32_t> in_place_;
  Index rows_ = 0;
  Index columns_ = 0;
  Index stored_ = 0;
  Bytes offsets_;
  Bytes column_bytes_;
  Bytes value_bytes_;
  mutable std::vector<Scratch> scratch_;
};

}  // namespace longgrain::sgd
