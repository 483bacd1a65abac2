#pragma once

#include <memory>

#include "ot/cost/dense_cost.hpp"

namespace longgrain::ot {

template <class T>
struct DenseInput {
  std::unique_ptr<DenseCost<T>> cost;
  bool transposed;  // The caller's columns are contiguous, so the solver sees them as rows.
};

struct DenseReading {
  bool may_transpose = true;  // If not, a matrix in Fortran order is copied.
  bool one_offset = false;    // Gives all rows the same offset.
  Index first_row = 0;        // Of a larger matrix, for messages.
};

// Checks every entry of the caller's matrix in one pass, and wraps it as a cost source.
template <class T>
DenseInput<T> read_dense_input(MatrixView<T> matrix, Context& context, DenseReading reading = {});

// cost plus all the surcharges, in row-major order.
template <class T>
Buffer<double> add_surcharges(MatrixView<T> cost, std::span<const MatrixView<double>> surcharges,
                              Context& context);

}  // namespace longgrain::ot
