#pragma once

#include <cstdint>
#include <vector>

#include "longgrain/ot/entropic_plan.hpp"
#include "ot/entropic/point_rows.hpp"

namespace longgrain::ot::entropic {

// Forms the rows of a finished plan. All its arguments must outlive it. It throws
// std::invalid_argument unless the costs are those that were solved.
class PlanReader {
 public:
  PlanReader(const EntropicPlan& plan, const CostRows& matrix, Context& context);
  PlanReader(const EntropicPlan& plan, const CloudPair& clouds, Context& context);

  [[nodiscard]] const CostRows& cost() const { return cost_; }

  // Over the costs less the plan's offsets.
  [[nodiscard]] RowPasses& passes() { return passes_; }

  // Writes a row's shares of the plan's mass, and returns their sum.
  double write_shares(const RowPasses::Row& row, double* out) const;

  // A run of the plan's rows, for a caller that cannot hold them all.
  [[nodiscard]] std::vector<double> read_rows(Range rows, Monitor& monitor);

  // For a row whose mass underflows, the proportions in which it would send it. Returns their sum,
  // which is NaN for a row with no weight or no partner.
  double write_faint_row(const RowPasses::Row& row, double* out) const;

 private:
  const EntropicPlan* plan_;
  CostRows cost_;
  RowPasses passes_;
};

}  // namespace longgrain::ot::entropic
