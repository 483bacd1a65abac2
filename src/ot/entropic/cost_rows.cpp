#include "ot/entropic/cost_rows.hpp"

#include <bit>
#include <numeric>
#include <utility>

#include "base/scramble.hpp"

namespace longgrain::ot::entropic {

RowPasses::RowPasses(CostRows cost, Context& context)
    : cost_(std::move(cost)),
      context_(&context),
      kernels_(kernels_for(context.isa)),
      scratch_(context.parts_for_pass(rows(), columns()), std::vector<double>(2 * columns())) {}

// A bilinear form modulo 2^64. Its multipliers are odd, so a change to one entry always shows.
std::uint64_t RowPasses::checksum(bool transposed) {
  const auto multiplier = [](Index node, bool is_row) {
    return scramble((2 * node) + (is_row ? 1 : 0)) | 1U;
  };
  std::vector<std::uint64_t> by_column(columns());
  for (Index j = 0; j < columns(); ++j) by_column[j] = multiplier(j, transposed);
  std::vector<std::uint64_t> by_row(rows());
  for_each_row([&](const Row& row) {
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
