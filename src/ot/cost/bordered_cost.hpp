#pragma once

#include <memory>
#include <vector>

#include "ot/cost/cost_source.hpp"

namespace longgrain::ot {

// The costs of partial transport: one more row and one more column, of zeros, whose own pair is
// forbidden. See make_partial_masses. All rows of the inner source must have the same offset, since
// here a row's constant does change the plan.
class BorderedCost final : public CostSource {
 public:
  explicit BorderedCost(std::unique_ptr<CostSource> inner);

  [[nodiscard]] Index rows() const override { return last_row_ + 1; }
  [[nodiscard]] Index columns() const override { return last_column_ + 1; }
  [[nodiscard]] std::span<const double> row_offsets() const override { return offsets_; }

  [[nodiscard]] bool may_settle() const override { return inner_->may_settle(); }
  [[nodiscard]] bool is_distant() const override { return inner_->is_distant(); }
  [[nodiscard]] device::Stream* stream() const override { return inner_->stream(); }

  void prepare(const Pass& pass, Context& context) const override {
    inner_->prepare(pass, context);
  }
  void price(Range block, const PricingJob& job) const override;
  void list_below(Index row, double u, std::span<const double> v, PairList& pairs) const override;
  void gather(std::span<Arc> arcs) const override;
  void transform_rows(Range block, std::span<const double> v, std::span<double> u) const override;
  void transform_columns(Range block, std::span<const double> u,
                         std::span<double> v) const override;
  [[nodiscard]] CoarseProblem coarsen(std::span<const double> a, std::span<const double> b,
                                      Index rows, Index columns, Context& context) const override;

 private:
  [[nodiscard]] Range inner_rows(Range block) const;
  [[nodiscard]] bool holds_last_row(Range block) const;
  [[nodiscard]] double transform_last_row(std::span<const double> v) const;

  std::unique_ptr<CostSource> inner_;
  Node last_row_;
  Node last_column_;
  std::vector<double> offsets_;
};

}  // namespace longgrain::ot
