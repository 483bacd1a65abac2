#pragma once

#include <optional>
#include <vector>

#include "base/context.hpp"
#include "longgrain/ot/solve.hpp"
#include "ot/types.hpp"

namespace longgrain::ot {

// The caller's regularisers, checked and added up. Terms of weight zero are gone, and every matrix
// has the shape of the cost.
struct Objective {
  double quadratic = 0;
  double entropic = 0;
  std::optional<GroupLasso> group_lasso;
  std::vector<MatrixView<double>> surcharges;  // WeightedL1
  std::vector<MatrixView<double>> capacities;
  const ColumnRegulariser* custom = nullptr;

  [[nodiscard]] bool couples_a_column() const { return group_lasso || custom != nullptr; }
  [[nodiscard]] bool needs_matrix() const {
    return custom != nullptr || !capacities.empty() || !surcharges.empty();
  }
  [[nodiscard]] bool needs_prox() const {
    return quadratic > 0 || !capacities.empty() || couples_a_column();
  }
};

// Throws std::invalid_argument for a bad term, and for options that no solver can honour together.
Objective read_objective(const Options& options, Index rows, Index columns, Context& context);

}  // namespace longgrain::ot
