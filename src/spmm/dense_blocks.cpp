#include "spmm/dense_blocks.hpp"

#include <functional>

namespace longgrain::spmm {

template <class T>
void copy_block(MatrixView<T> from, Output<T> to) {
  if (from.columns == 0) return;
  if (has_dense_rows(from)) {
    // The hardware does not foresee short pieces of long rows.
    const Index ahead = std::min<Index>(from.columns, 256 / sizeof(T));
    for (Index row = 0; row < from.rows; ++row) {
      for (Index column = 0; column < ahead; column += 64 / sizeof(T)) {
        __builtin_prefetch(&from(std::min(row + 16, from.rows - 1), column));
      }
      const T* const source = &from(row, 0);
      T* const target = to.data + (row * to.stride);
      if (to.add) {
        std::transform(source, source + from.columns, target, target, std::plus<T>());
      } else {
        std::copy_n(source, from.columns, target);
      }
    }
    return;
  }
  constexpr Index kBand = 16;  // Rows at a time, so that a transpose uses each line that it reads.
  for (Index first = 0; first < from.rows; first += kBand) {
    const Index end = std::min(first + kBand, from.rows);
    for (Index column = 0; column < from.columns; ++column) {
      for (Index row = first; row < end; ++row) {
        T& target = to.data[(row * to.stride) + column];
        target = to.add ? target + from(row, column) : from(row, column);
      }
    }
  }
}

template void copy_block(MatrixView<float>, Output<float>);
template void copy_block(MatrixView<double>, Output<double>);

}  // namespace longgrain::spmm
