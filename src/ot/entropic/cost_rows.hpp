#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "base/context.hpp"
#include "longgrain/base/matrix_view.hpp"
#include "ot/entropic/kernels/kernels.hpp"
#include "ot/types.hpp"

namespace longgrain::ot::entropic {

// All that the entropic solver knows of C: it asks for one tile at a time, from several threads.
struct CostRows {
  Index rows = 0;
  Index columns = 0;

  // Returns a tile in row-major order, which it may first have to write into `scratch`.
  std::function<const double*(Range rows, Range columns, double* scratch)> read;

  Index tile_rows = 1;              // So many are best read together. A power of two.
  Index entry_work = 4;             // About the nanoseconds that a pass spends on an entry.
  double kernel_bytes = kInfinity;  // The most that a stored kernel may take.
};

template <class T>
CostRows rows_of(MatrixView<T> matrix) {
  return {matrix.rows, matrix.columns,
          [matrix](Range rows, Range columns, double* scratch) -> const double* {
            if constexpr (std::is_same_v<T, double>) {
              if (matrix.column_stride == 1 && rows.size() == 1)
                return &matrix(rows.begin, columns.begin);
            }
            double* out = scratch;
            for (Index i = rows.begin; i < rows.end; ++i) {
              if (matrix.column_stride == 1) {
                out = std::copy_n(&matrix(i, columns.begin), columns.size(), out);
              } else {
                for (Index j = columns.begin; j < columns.end; ++j) *out++ = matrix(i, j);
              }
            }
            return scratch;
          }};
}

// The `k`-th of the runs of `length` that cover [0, count).
inline Range run_of(Index k, Index length, Index count) {
  return {k * length, std::min((k + 1) * length, count)};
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

  [[nodiscard]] const CostRows& cost() const { return cost_; }
  [[nodiscard]] Index rows() const { return cost_.rows; }
  [[nodiscard]] Index columns() const { return cost_.columns; }
  [[nodiscard]] int parts() const { return static_cast<int>(scratch_.size()); }
  [[nodiscard]] Context& context() const { return *context_; }
  [[nodiscard]] const Kernels& kernels() const { return kernels_; }

  // A row at random from the `sample`-th of `samples` equal blocks.
  [[nodiscard]] Index sampled_row(Index sample, Index samples) const;

  // Valid until that part reads another row. The last digits of a cost may depend on its tile, so
  // a row always comes from the same one, whatever the pass and the number of threads.
  Row read(Index i, int part = 0) {
    auto& [space, held, tile] = scratch_[part];
    if (i < held.begin || i >= held.end) {
      held.begin = i & -cost_.tile_rows;
      held.end = std::min(held.begin + cost_.tile_rows, rows());
      tile = cost_.read(held, {0, columns()}, space.data() + columns());
    }
    return {part, i, tile + ((i - held.begin) * columns()), space.data()};
  }

  [[nodiscard]] double read_entry(Index i, Index j) const {
    double scratch = 0;
    return *cost_.read({i, i + 1}, {j, j + 1}, &scratch);
  }

  // Part p visits, in order, the rows of Range{0, rows}.piece(p, parts).
  template <class Visit>
  void for_each_row(const Visit& visit) {
    const double start = context_->monitor.seconds();
    context_->sweep(parts(), rows(), cost_.entry_work * columns(), [&](int part, Range block) {
      for (Index i = block.begin; i < block.end; ++i) visit(read(i, part));
    });
    latest_seconds_ = context_->monitor.seconds() - start;
  }

  // What the latest of those passes took.
  [[nodiscard]] std::optional<double> latest_seconds() const { return latest_seconds_; }

 private:
  struct alignas(128) Scratch {
    std::vector<double> space;  // A row to work in, and then a tile.
    Range held;
    const double* tile = nullptr;
  };

  CostRows cost_;
  Context* context_;
  Kernels kernels_;
  std::vector<Scratch> scratch_;
  std::optional<double> latest_seconds_;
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
