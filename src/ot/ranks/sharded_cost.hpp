// What the solver on rank 0 sees of a matrix that lies on all ranks.
#pragma once

#include <optional>
#include <vector>

#include "ot/ranks/shards.hpp"

namespace longgrain::ot {

// It makes each whole pass in `run_ahead`, and the calls for blocks hand out what came back. Only
// the solver's own thread may gather.
template <class T>
class ShardedCost final : public CostSource {
 public:
  ShardedCost(Shards<T>& shards, int level, std::vector<double> row_offsets, Index columns);
  ~ShardedCost() override;

  [[nodiscard]] Index rows() const override { return std::ssize(offsets_); }
  [[nodiscard]] Index columns() const override { return columns_; }
  [[nodiscard]] std::span<const double> row_offsets() const override { return offsets_; }

  void run_ahead(const Pass& pass, Context& context) const override;
  void price(Range block, const PricingJob& job) const override;
  void list_below(Index i, double u, std::span<const double> v, PairList& pairs) const override;
  void gather(std::span<Arc> arcs) const override;
  void transform_rows(Range block, std::span<const double> v, std::span<double> u) const override;
  void transform_columns(Range block, std::span<const double> u,
                         std::span<double> v) const override;
  [[nodiscard]] CoarseProblem coarsen(std::span<const double> a, std::span<const double> b,
                                      Index rows, Index columns, Context& context) const override;

 private:
  Shards<T>* shards_;
  int level_;
  std::vector<double> offsets_;
  Index columns_;

  // Of the current pass.
  mutable std::vector<double> transform_;
  mutable Shortlisted shortlisted_{{{}, 0}, {{}, 0}, {}};
  mutable std::vector<Arc> listed_;
  mutable std::vector<Range> listed_rows_;
};

// As DensePlan.
template <class T>
class ShardedPlan {
 public:
  ShardedPlan(Shards<T>& shards, Context& /*context*/) : shards_(&shards) {}

  void add(const std::vector<Arc>& plan) { shards_->start_plan(plan); }
  void step(T rho, std::span<const double> u, std::span<const double> v) {
    sums_ = shards_->step_plan(rho, u, v);
    rows_ = u.size();
  }
  [[nodiscard]] std::span<const T> row_sums() const { return std::span(sums_).first(rows_); }
  [[nodiscard]] std::span<const T> column_sums() const { return std::span(sums_).subspan(rows_); }
  [[nodiscard]] std::vector<Arc> support(Index most) const { return shards_->support(most); }

 private:
  Shards<T>* shards_;
  std::vector<T> sums_;
  std::size_t rows_ = 0;
};

}  // namespace longgrain::ot
