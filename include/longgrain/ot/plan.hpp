#pragma once

#include <cstdint>
#include <vector>

#include "longgrain/base/matrix_view.hpp"

namespace longgrain::ot {

/// A transport plan in compressed sparse rows, with each row's columns in rising order.
struct Plan {
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::vector<std::int64_t> row_start;  ///< rows + 1 offsets into the two arrays below.
  std::vector<std::int64_t> column;
  std::vector<double> mass;
};

/// The barycentric map: row i is the mean of the rows of `targets`, weighted by row i of the plan.
/// It comes in row-major order, with NaN for a row that sends no mass.
[[nodiscard]] std::vector<double> barycentric_map(const Plan& plan, MatrixView<double> targets);

}  // namespace longgrain::ot
