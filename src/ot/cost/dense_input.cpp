#include "ot/cost/dense_input.hpp"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "base/text.hpp"

namespace longgrain::ot {
namespace {

template <class T>
Buffer<T> contiguous_copy(MatrixView<T> matrix, Context& context) {
  require_memory(static_cast<double>(matrix.rows) * static_cast<double>(matrix.columns) * sizeof(T),
                 "a contiguous copy of cost", "a matrix in C or Fortran order is read in place");
  Buffer<T> copy(matrix.rows * matrix.columns);
  context.sweep(context.parts_for_pass(matrix.rows, matrix.columns), matrix.rows,
                4 * matrix.columns, [&](int, Range block) {
                  for (Index i = block.begin; i < block.end; ++i) {
                    T* row = copy.data() + (i * matrix.columns);
                    for (Index j = 0; j < matrix.columns; ++j) row[j] = matrix(i, j);
                  }
                });
  return copy;
}

bool is_valid(double cost) { return cost > -kLargestCost; }

template <class T>
[[noreturn]] void reject_row(MatrixView<T> matrix, Index i, bool transposed) {
  Index j = 0;
  while (j + 1 < matrix.columns && is_valid(matrix(i, j))) ++j;
  const std::string entry = std::isnan(matrix(i, j)) ? "nan" : concat(matrix(i, j));
  reject("cost[", transposed ? j : i, ", ", transposed ? i : j, "] is ", entry,
         ", but a cost must be a number above ", -kLargestCost, ", or +inf to forbid the pair");
}

// A row's offset is as large as it can be without exceeding any entry in size, so subtracting it
// takes out a constant of either sign and costs no entry its digits.
double offset_for(RowScan scan) {
  if (scan.least_magnitude >= kLargestCost) return 0;
  return scan.lowest < 0 ? -scan.least_magnitude : scan.least_magnitude;
}

}  // namespace

template <class T>
DenseInput<T> read_dense_input(MatrixView<T> matrix, Context& context) {
  const auto has_contiguous_rows = [](MatrixView<T> view) {
    return view.column_stride == 1 || view.columns == 1;
  };
  const bool transposed = !has_contiguous_rows(matrix) && has_contiguous_rows(matrix.transposed());
  if (transposed) matrix = matrix.transposed();
  Buffer<T> storage;
  if (!has_contiguous_rows(matrix)) {
    storage = contiguous_copy(matrix, context);
    matrix = row_major(storage.data(), matrix.rows, matrix.columns);
  }
  const Kernels<T> kernels = kernels_for<T>(context.isa);
  std::vector<double> offsets(matrix.rows);
  context.sweep(context.parts_for_pass(matrix.rows, matrix.columns), matrix.rows, matrix.columns,
                [&](int, Range block) {
                  for (Index i = block.begin; i < block.end; ++i) {
                    const RowScan scan = kernels.scan_row(&matrix(i, 0), matrix.columns);
                    if (!is_valid(scan.lowest)) reject_row(matrix, i, transposed);
                    offsets[i] = offset_for(scan);
                  }
                });
  return {
      std::make_unique<DenseCost<T>>(matrix, std::move(offsets), context.isa, std::move(storage)),
      transposed};
}

template DenseInput<float> read_dense_input(MatrixView<float>, Context&);
template DenseInput<double> read_dense_input(MatrixView<double>, Context&);

}  // namespace longgrain::ot
