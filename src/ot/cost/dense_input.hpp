#pragma once

#include <memory>

#include "ot/cost/dense_cost.hpp"

namespace longgrain::ot {

template <class T>
struct DenseInput {
  std::unique_ptr<DenseCost<T>> cost;
  bool transposed;  // The caller's columns are contiguous, so the solver sees them as rows.
};

// Checks every entry of the caller's matrix in one pass, and wraps it as a cost source.
template <class T>
DenseInput<T> read_dense_input(MatrixView<T> matrix, Context& context);

}  // namespace longgrain::ot
