// Small whole numbers, so that every order of summation gives the same product.
#pragma once

#include <random>
#include <vector>

#include "base/index.hpp"
#include "longgrain/base/matrix_view.hpp"
#include "longgrain/base/sparse_view.hpp"

namespace longgrain::spmm {

template <class T>
std::vector<T> random_values(Index count, unsigned seed) {
  std::minstd_rand random(seed + 1);
  std::vector<T> values(count);
  for (T& value : values) value = static_cast<T>(static_cast<int>(random() % 15) - 7);
  return values;
}

// Rows of up to twice `per_row` entries, some empty, in any order and with repeats.
template <class T, class Integer = std::int32_t>
SparseMatrix<T, Integer> random_sparse(Index rows, Index columns, Index per_row) {
  std::minstd_rand random(rows + columns + 1);
  SparseMatrix<T, Integer> matrix{rows, columns};
  for (Index row = 0; row < rows; ++row) {
    for (auto left = columns > 0 ? random() % ((2 * per_row) + 1) : 0; left > 0; --left) {
      matrix.column.push_back(static_cast<Integer>(random() % columns));
    }
    matrix.row_start.push_back(static_cast<Integer>(matrix.column.size()));
  }
  matrix.value = random_values<T>(std::ssize(matrix.column), 7);
  return matrix;
}

template <class T, class Integer>
std::vector<T> to_dense(const SparseMatrix<T, Integer>& a) {
  std::vector<T> dense(a.rows * a.columns);
  for (Index row = 0; row < a.rows; ++row) {
    for (Index entry = a.row_start[row]; entry < a.row_start[row + 1]; ++entry) {
      dense[(row * a.columns) + a.column[entry]] += a.value[entry];
    }
  }
  return dense;
}

template <class T, class Integer>
std::vector<T> plain_product(const SparseMatrix<T, Integer>& a, MatrixView<T> b) {
  std::vector<T> c(a.rows * b.columns);
  for (Index row = 0; row < a.rows; ++row) {
    for (Index entry = a.row_start[row]; entry < a.row_start[row + 1]; ++entry) {
      for (Index j = 0; j < b.columns; ++j) {
        c[(row * b.columns) + j] += a.value[entry] * b(a.column[entry], j);
      }
    }
  }
  return c;
}

}  // namespace longgrain::spmm
