// Each throws std::invalid_argument.
#pragma once

#include "base/index.hpp"
#include "base/text.hpp"
#include "longgrain/spmm/multiply.hpp"

namespace longgrain::spmm {

template <class T>
Index rows_of(const Operand<T>& a) {
  return std::visit([](const auto& matrix) { return matrix.rows; }, a);
}

template <class T>
Index columns_of(const Operand<T>& a) {
  return std::visit([](const auto& matrix) { return matrix.columns; }, a);
}

template <class T>
void check_dense(MatrixView<T> matrix, const char* name) {
  if (matrix.rows < 0 || matrix.columns < 0) {
    reject(name, " is ", matrix.rows, " x ", matrix.columns, ", but no size may be negative");
  }
  if (!matrix.data && matrix.rows > 0 && matrix.columns > 0) reject(name, " has no data");
}

template <class T, class Integer>
void check_column(const SparseView<T, Integer>& a, Index row, Index entry) {
  if (a.column[entry] < 0 || a.column[entry] >= a.columns) {
    reject("row ", row, " of A has an entry in column ", a.column[entry], ", but A has ", a.columns,
           " columns");
  }
}

template <class T, class Integer>
void check_columns(const SparseView<T, Integer>& a, Range rows) {
  for (Index row = rows.begin; row < rows.end; ++row) {
    for (Index entry = a.row_start[row]; entry < a.row_start[row + 1]; ++entry) {
      check_column(a, row, entry);
    }
  }
}

inline void check_depth(Index a_rows, Index a_columns, Index b_rows, Index b_columns) {
  if (a_columns != b_rows) {
    reject("A is ", a_rows, " x ", a_columns, " and B is ", b_rows, " x ", b_columns,
           ", but B must have as many rows as A has columns");
  }
}

inline void check_output(Index size, Index rows, Index columns) {
  if (columns == 0 ? size != 0 : size % columns != 0 || size / columns != rows) {
    reject("C has ", size, " entries, but must have ", rows, " x ", columns);
  }
}

}  // namespace longgrain::spmm
