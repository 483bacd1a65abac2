#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <type_traits>
#include <vector>

#include "base/context.hpp"
#include "longgrain/base/matrix_view.hpp"
#include "ot/entropic/kernels/kernels.hpp"

namespace longgrain::ot::entropic {

// All that the entropic solver knows of C: it asks for one row at a time, from several threads.
struct CostRows {
  Index rows = 0;
  Index columns = 0;

  // Returns row i, which it may first have to write into `scratch`.
  std::function<const double*(Index i, double* scratch)> read;
};

template <class T>
CostRows rows_of(MatrixView<T> matrix) {
  return {matrix.rows, matrix.columns, [matrix](Index i, double* scratch) -> const double* {
            if (matrix.column_stride != 1) {
              for (Index j = 0; j < matrix.columns; ++j) scratch[j] = matrix(i, j);
            } else if constexpr (std::is_same_v<T, double>) {
              return &matrix(i, 0);
            } else {
              std::copy_n(&matrix(i, 0), matrix.columns, scratch);
            }
            return scratch;
          }};
}

// C_ij - (row_offset_i + column_offset_j), where either may be empty for zeros.
CostRows less_offsets(CostRows cost, std::vector<double> row_offset,
                      std::vector<double> column_offset);

// Passes over the rows of C on all threads, and the space that each thread needs for them.
class RowPasses {
 public:
  struct Row {
    int part;
    Index index;
    const double* cost;
    double* work;  // As long as the row, and this part's own.
  };

  RowPasses(CostRows cost, Context& context);

  [[nodiscard]] Index rows() const { return cost_.rows; }
  [[nodiscard]] Index columns() const { return cost_.columns; }
  [[nodiscard]] int parts() const { return static_cast<int>(scratch_.size()); }
  [[nodiscard]] Context& context() const { return *context_; }
  [[nodiscard]] const Kernels& kernels() const { return kernels_; }

  // A row at random from the `sample`-th of `samples` equal blocks.
  [[nodiscard]] Index sampled_row(Index sample, Index samples) const;

  // Valid until that part reads another row.
  Row read(Index i, int part = 0) {
    double* scratch = scratch_[part].data();
    return {part, i, cost_.read(i, scratch), scratch + columns()};
  }

  // Part p visits, in order, the rows of Range{0, rows}.piece(p, parts).
  template <class Visit>
  void for_each_row(const Visit& visit) {
    context_->sweep(parts(), rows(), 4 * columns(), [&](int part, Range block) {
      for (Index i = block.begin; i < block.end; ++i) visit(read(i, part));
    });
  }

 private:
  CostRows cost_;
  Context* context_;
  Kernels kernels_;
  std::vector<std::vector<double>> scratch_;
};

// The same for a matrix and its transpose, if `transposed` says which this is.
std::uint64_t checksum(CostRows cost, bool transposed, Context& context);

// One vector over the columns for each part of a pass.
class ColumnSums {
 public:
  ColumnSums(int parts, Index columns) : sums_(parts, std::vector<double>(columns)) {}

  [[nodiscard]] double* of(int part) { return sums_[part].data(); }

  // Writes their total, and clears them.
  void drain(std::span<double> total);

 private:
  std::vector<std::vector<double>> sums_;
};

}  // namespace longgrain::ot::entropic
