// Transport over a list of allowed pairs, in memory that grows with their number.
#pragma once

#include <cstdint>
#include <span>

#include "longgrain/ot/solve.hpp"

namespace longgrain::ot {

/// Costs in compressed sparse rows, which the caller owns. A pair with no entry is forbidden, and
/// an entry of 0 is a cost like any other. A row's entries may come in any order, and those of the
/// same pair are added up.
struct SparseCostView {
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::span<const std::int64_t> row_start;  ///< rows + 1 offsets into the two arrays below.
  std::span<const std::int64_t> column;
  std::span<const double> cost;
};

/// Solves transport on a sparse cost, as `solve` does on a dense one. Of the regularisers it takes
/// Quadratic and GroupLasso, and it does not take Method::kDrotDense or a device. A view that is
/// not well formed throws std::invalid_argument.
[[nodiscard]] Result solve(const SparseCostView& cost, std::span<const double> a = {},
                           std::span<const double> b = {}, const Options& options = {});

}  // namespace longgrain::ot
