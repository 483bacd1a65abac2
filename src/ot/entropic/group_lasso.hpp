#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "longgrain/base/controls.hpp"
#include "longgrain/base/matrix_view.hpp"

namespace longgrain::ot {

// <C, X> + eps sum X log X + weight sum_g |X_g|, where g is the rows of one label in one column.
struct EntropicGroupLasso {
  double eps = 0;
  double weight = 0;
  std::span<const std::int64_t> labels;  // One for each row, from 0 to under the number of rows.
};

struct GroupedPlan {
  std::vector<double> plan;    // Row-major.
  std::vector<double> losses;  // Of each round, without the entropy.
  double gap = 0;
  bool converged = false;
};

// An iteration is one entropic solve. `tol` is in units of (eps + weight) times the mass.
GroupedPlan solve_entropic_group_lasso(MatrixView<double> cost, std::span<const double> a,
                                       std::span<const double> b, const EntropicGroupLasso& terms,
                                       const Controls& controls);

}  // namespace longgrain::ot
