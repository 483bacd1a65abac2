#include "ot/entropic/cost_rows.hpp"

#include <bit>
#include <numeric>
#include <utility>

#include "base/scramble.hpp"

namespace longgrain::ot::entropic {

CostRows less_offsets(CostRows cost, std::vector<double> row_offset,
                      std::vector<double> column_offset) {
  if (row_offset.empty() && column_offset.empty()) return cost;
  row_offset.resize(cost.rows);
  column_offset.resize(cost.columns);
  cost.read = [read = std::move(cost.read), by_row = std::move(row_offset),
               by_column = std::move(column_offset)](Range rows, Range columns, double* scratch) {
    const double* entry = read(rows, columns, scratch);
    double* out = scratch;
    for (Index i = rows.begin; i < rows.end; ++i) {
      for (Index j = columns.begin; j < columns.end; ++j)
        *out++ = *entry++ - (by_row[i] + by_column[j]);
    }
    return scratch;
  };
  return cost;
}

RowPasses::RowPasses(CostRows cost, Context& context)
    : cost_(std::move(cost)),
      context_(&context),
      kernels_(kernels_for(context.isa)),
      scratch_(context.parts_for_pass(rows(), columns())) {
  const Index size = (1 + std::min(cost_.tile_rows, rows())) * columns();
  require_memory(8.0 * parts() * static_cast<double>(size), "a tile of costs for each thread",
                 "use fewer threads");
  for (Scratch& scratch : scratch_) scratch.space.resize(size);
}

Index RowPasses::sampled_row(Index sample, Index samples) const {
  const Range block = Range{0, rows()}.piece(sample, samples);
  return block.begin + scrambled_below(sample, block.size());
}

// A bilinear form modulo 2^64. Its multipliers are odd, so a change to one entry always shows.
std::uint64_t checksum(CostRows cost, bool transposed, Context& context) {
  RowPasses passes(std::move(cost), context);
  const auto multiplier = [](Index node, bool is_row) {
    return scramble((2 * node) + (is_row ? 1 : 0)) | 1U;
  };
  std::vector<std::uint64_t> by_column(passes.columns());
  for (Index j = 0; j < passes.columns(); ++j) by_column[j] = multiplier(j, transposed);
  std::vector<std::uint64_t> by_row(passes.rows());
  passes.for_each_row([&](const RowPasses::Row& row) {
    std::uint64_t sum = 0;
    for (std::size_t j = 0; j < by_column.size(); ++j) {
      const auto bits = std::bit_cast<std::uint64_t>(row.cost[j]);
      sum += (bits ^ (bits >> 32U)) * by_column[j];  // Folded, or two changes of sign would cancel.
    }
    by_row[row.index] = sum * multiplier(row.index, !transposed);
  });
  return std::reduce(by_row.begin(), by_row.end());
}

void ColumnSums::drain(std::span<double> total) {
  std::ranges::fill(total, 0);
  for (std::vector<double>& part : sums_) {
    for (std::size_t j = 0; j < total.size(); ++j) total[j] += std::exchange(part[j], 0);
  }
}

}  // namespace longgrain::ot::entropic
