#pragma once

#include <memory>

#include "ot/cost/dense_cost.hpp"

namespace longgrain::ot {

template <class T>
struct DenseInput {
  std::unique_ptr<DenseCost<T>> cost;
  bool transposed;  // The caller's columns are contiguous, so the solver sees them as rows.
};

bool has_contiguous_rows(const auto& matrix) {
  return matrix.column_stride == 1 || matrix.columns == 1;
}

struct DenseReading {
  bool may_transpose = true;  // If not, a matrix in Fortran order is copied.
  bool one_offset = false;    // Gives all rows the same offset.
  Index first_row = 0;        // Of a larger matrix, for messages.

  // Whether the solver is to see the columns as rows. The matrix may be the host's or a device's.
  [[nodiscard]] bool transposes(const auto& matrix) const {
    return may_transpose && !has_contiguous_rows(matrix) &&
           has_contiguous_rows(matrix.transposed());
  }
};

// Checks every entry of the caller's matrix in one pass, and wraps it as a cost source.
template <class T>
DenseInput<T> read_dense_input(MatrixView<T> matrix, Context& context, DenseReading reading = {});

// cost plus all the surcharges, in row-major order.
template <class T>
Buffer<double> add_surcharges(MatrixView<T> cost, std::span<const MatrixView<double>> surcharges,
                              Context& context);

}  // namespace longgrain::ot
