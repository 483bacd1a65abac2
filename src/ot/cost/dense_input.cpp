#include "ot/cost/dense_input.hpp"

#include <utility>
#include <vector>

#include "ot/cost/entry_rules.hpp"

namespace longgrain::ot {
namespace {

template <class T>
Buffer<T> contiguous_copy(MatrixView<T> matrix, Context& context) {
  require_memory(static_cast<double>(matrix.rows) * static_cast<double>(matrix.columns) * sizeof(T),
                 "a contiguous copy of cost", "a matrix in C order is read in place");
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

template <class T>
[[noreturn]] void reject_row(MatrixView<T> matrix, Index i, bool transposed, Index first_row = 0) {
  Index j = 0;
  while (j + 1 < matrix.columns && is_valid_cost(matrix(i, j))) ++j;
  reject_cost(first_row + (transposed ? j : i), transposed ? i : j, matrix(i, j));
}

}  // namespace

template <class T>
DenseInput<T> read_dense_input(MatrixView<T> matrix, Context& context, DenseReading reading) {
  const bool transposed = reading.transposes(matrix);
  if (transposed) matrix = matrix.transposed();
  Buffer<T> storage;
  if (!has_contiguous_rows(matrix)) {
    storage = contiguous_copy(matrix, context);
    matrix = row_major(storage.data(), matrix.rows, matrix.columns);
  }
  const Kernels<T> kernels = kernels_for<T>(context.isa);
  std::vector<RowScan> scans(matrix.rows);
  context.sweep(context.parts_for_pass(matrix.rows, matrix.columns), matrix.rows, matrix.columns,
                [&](int, Range block) {
                  for (Index i = block.begin; i < block.end; ++i) {
                    scans[i] = kernels.scan_row(&matrix(i, 0), matrix.columns);
                    if (is_valid_cost(scans[i].lowest)) continue;
                    reject_row(matrix, i, transposed, reading.first_row);
                  }
                });
  std::vector<double> offsets = offsets_for(scans, reading.one_offset);
  return {
      std::make_unique<DenseCost<T>>(matrix, std::move(offsets), context.isa, std::move(storage)),
      transposed};
}

template <class T>
Buffer<double> add_surcharges(MatrixView<T> cost, std::span<const MatrixView<double>> surcharges,
                              Context& context) {
  require_memory(
      static_cast<double>(cost.rows) * static_cast<double>(cost.columns) * sizeof(double),
      "the sum of cost and WeightedL1's W", "add W to cost in place");
  Buffer<double> sum(cost.rows * cost.columns);
  context.sweep(context.parts_for_pass(cost.rows, cost.columns), cost.rows, 4 * cost.columns,
                [&](int, Range block) {
                  for (Index i = block.begin; i < block.end; ++i) {
                    double* row = sum.data() + (i * cost.columns);
                    for (Index j = 0; j < cost.columns; ++j) {
                      if (!is_valid_cost(cost(i, j))) reject_row(cost, i, false);
                      row[j] = cost(i, j);
                      for (const MatrixView<double>& surcharge : surcharges)
                        row[j] += surcharge(i, j);
                    }
                  }
                });
  return sum;
}

template DenseInput<float> read_dense_input(MatrixView<float>, Context&, DenseReading);
template DenseInput<double> read_dense_input(MatrixView<double>, Context&, DenseReading);
template Buffer<double> add_surcharges(MatrixView<float>, std::span<const MatrixView<double>>,
                                       Context&);
template Buffer<double> add_surcharges(MatrixView<double>, std::span<const MatrixView<double>>,
                                       Context&);

}  // namespace longgrain::ot
