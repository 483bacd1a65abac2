// Rectangles of dense matrices.
#pragma once

#include <algorithm>
#include <memory>
#include <new>

#include "base/buffer.hpp"
#include "base/index.hpp"
#include "longgrain/base/matrix_view.hpp"
#include "spmm/local.hpp"

namespace longgrain::spmm {

// Unset memory that starts on a cache line. Little comes from the heap, which has its pages
// already, and much comes in huge pages.
template <class T>
class Scratch {
 public:
  // Loses the contents if it must grow.
  T* reserve(Index size) {
    constexpr Index kHugeBytes = Index{4} << 20;
    if (size <= size_) return data_;
    *this = {};
    if (size * Index{sizeof(T)} >= kHugeBytes) {
      large_ = Buffer<T>(size);
      data_ = large_.data();
    } else {
      small_.reset(static_cast<T*>(::operator new(size * sizeof(T), kLine)));
      data_ = small_.get();
    }
    size_ = size;
    return data_;
  }

  [[nodiscard]] T* data() const { return data_; }
  [[nodiscard]] Index size() const { return size_; }

 private:
  static constexpr std::align_val_t kLine{64};
  struct Free {
    void operator()(T* memory) const { ::operator delete(memory, kLine); }
  };

  std::unique_ptr<T, Free> small_;
  Buffer<T> large_;
  T* data_ = nullptr;
  Index size_ = 0;
};

template <class T>
MatrixView<T> part_of(MatrixView<T> matrix, Range rows, Range columns) {
  const bool empty = rows.size() == 0 || columns.size() == 0;
  return {empty ? matrix.data : &matrix(rows.begin, columns.begin), rows.size(), columns.size(),
          matrix.row_stride, matrix.column_stride};
}

template <class T>
bool has_dense_rows(MatrixView<T> matrix) {
  return matrix.column_stride == 1 || matrix.columns <= 1;
}

template <class T>
bool has_no_gaps(MatrixView<T> matrix) {
  return has_dense_rows(matrix) && (matrix.row_stride == matrix.columns || matrix.rows <= 1);
}

// to (+)= from, with any strides.
template <class T>
void copy_block(MatrixView<T> from, Output<T> to);

// The matrix itself if it is row-major with no gaps, and otherwise such a copy.
template <class T>
MatrixView<T> without_gaps(MatrixView<T> matrix, Scratch<T>& room) {
  if (has_no_gaps(matrix)) return row_major(matrix.data, matrix.rows, matrix.columns);
  copy_block(matrix, {room.reserve(matrix.rows * matrix.columns), matrix.columns});
  return row_major<T>(room.data(), matrix.rows, matrix.columns);
}

template <class T>
void set_to_zero(Output<T> c, Index rows, Index columns) {
  for (Index row = 0; row < rows && columns > 0; ++row) {
    std::fill_n(c.data + (row * c.stride), columns, T{0});
  }
}

}  // namespace longgrain::spmm
