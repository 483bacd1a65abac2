// The Matrix Market exchange format, for real matrices.
#pragma once

#include <cstdint>
#include <variant>
#include <vector>

#include "longgrain/base/controls.hpp"
#include "longgrain/io/source.hpp"

namespace longgrain::io {

/// A dense matrix that owns its values.
struct DenseRows {
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::vector<double> value;  ///< Row after row.
};

/// A file's matrix: sparse for the `coordinate` format, and dense for `array`.
using MarketMatrix = std::variant<SparseRows, DenseRows>;

/// Reads a Matrix Market file. A symmetric or skew-symmetric matrix comes back whole, a pattern
/// holds ones, and entries that are listed twice are added. Throws std::invalid_argument with the
/// name, line and cause of the first fault. Of the controls it heeds `threads`, `progress` and
/// `cancelled`.
[[nodiscard]] MarketMatrix read_matrix_market(const Source& source, const Controls& controls = {});

}  // namespace longgrain::io
