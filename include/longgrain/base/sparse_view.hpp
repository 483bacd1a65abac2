#pragma once

#include <cstdint>
#include <span>
#include <variant>
#include <vector>

namespace longgrain {

/// A matrix in compressed sparse rows, which the caller owns. Offsets and column numbers share a
/// type, as in SciPy, so that its arrays need no copy.
template <class Value, class Integer>
struct SparseView {
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::span<const Integer> row_start;  ///< rows + 1 offsets into the two arrays below.
  std::span<const Integer> column;
  std::span<const Value> value;
};

/// A matrix in compressed sparse rows, with arrays of its own.
template <class Value, class Integer>
struct SparseMatrix {
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::vector<Integer> row_start{0};
  std::vector<Integer> column;
  std::vector<Value> value;

  [[nodiscard]] SparseView<Value, Integer> view() const {
    return {rows, columns, row_start, column, value};
  }
};

/// A SparseView with either type of value, and either width of index.
using AnySparseView =
    std::variant<SparseView<double, std::int32_t>, SparseView<double, std::int64_t>,
                 SparseView<float, std::int32_t>, SparseView<float, std::int64_t>>;

}  // namespace longgrain
