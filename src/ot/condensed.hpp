// A smaller problem with the same optimum. Nodes with no mass are left out and, if there is no
// penalty, nodes with equal costs become one.
#pragma once

#include <memory>
#include <vector>

#include "ot/drot/estimate.hpp"

namespace longgrain::ot {

constexpr Node kLeftOut = -1;

struct Condensed {
  std::unique_ptr<CostSource> cost;  // With the same row offsets as the full one.
  std::vector<Node> row_class;       // What each node of the full problem has become.
  std::vector<Node> column_class;

  // To match a full problem that has become a BorderedCost.
  void add_border();

  [[nodiscard]] Masses condense(const Masses& full) const;
  [[nodiscard]] Start condense(const Start& full) const;

  // Splits each shipment among the members of its ends, and keeps the plan as sparse as a vertex.
  [[nodiscard]] Solution expand(Solution solution, const Masses& full) const;
};

}  // namespace longgrain::ot
