#pragma once

#include <cstdint>

namespace longgrain {

/// A matrix that the caller owns. Strides count elements and may be zero or negative.
template <class T>
struct MatrixView {
  const T* data = nullptr;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t row_stride = 0;
  std::int64_t column_stride = 1;

  [[nodiscard]] const T& operator()(std::int64_t row, std::int64_t column) const {
    return data[(row * row_stride) + (column * column_stride)];
  }

  [[nodiscard]] MatrixView transposed() const {
    return {data, columns, rows, column_stride, row_stride};
  }
};

/// A view of rows that follow each other with no gap, as in C.
template <class T>
[[nodiscard]] MatrixView<T> row_major(const T* data, std::int64_t rows, std::int64_t columns) {
  return {data, rows, columns, columns, 1};
}

/// A view of columns that follow each other with no gap, as in Fortran.
template <class T>
[[nodiscard]] MatrixView<T> column_major(const T* data, std::int64_t rows, std::int64_t columns) {
  return {data, rows, columns, 1, rows};
}

}  // namespace longgrain
