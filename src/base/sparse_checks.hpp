#pragma once

#include <string_view>

#include "base/index.hpp"
#include "base/text.hpp"
#include "longgrain/base/sparse_view.hpp"

namespace longgrain {

// Throws std::invalid_argument unless each row lies within the arrays. It reads no entry, so that a
// caller can check those in a pass that it makes anyway.
template <class Value, class Integer>
void check_row_starts(const SparseView<Value, Integer>& matrix, std::string_view name) {
  if (matrix.rows < 0 || matrix.columns < 0 || std::ssize(matrix.row_start) != matrix.rows + 1) {
    reject(name, " is ", matrix.rows, " x ", matrix.columns, " with ", matrix.row_start.size(),
           " row offsets, but needs one more offset than it has rows");
  }
  const auto entries = static_cast<Index>(
      matrix.column.size() < matrix.value.size() ? matrix.column.size() : matrix.value.size());
  Index previous = 0;
  for (Index row = 0; row <= matrix.rows; ++row) {
    const Index start = matrix.row_start[row];
    if (start < previous || start > entries) {
      reject("row offset ", row, " of ", name, " is ", start, ", but must be from ", previous,
             " to ", entries);
    }
    previous = start;
  }
}

}  // namespace longgrain
