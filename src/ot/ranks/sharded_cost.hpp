// What the solver on rank 0 sees of a matrix that lies on all ranks.
#pragma once

#include <memory>
#include <vector>

#include "ot/cost/distant_cost.hpp"
#include "ot/ranks/shards.hpp"

namespace longgrain::ot {

// Only the solver's own thread may gather, since that takes the communicator.
template <class T>
class ShardedCost final : public DistantCost {
 public:
  ShardedCost(Shards<T>& shards, int level, std::vector<double> offsets, Index columns);
  ~ShardedCost() override;

  void price(Range block, const PricingJob& job) const override;

 private:
  [[nodiscard]] std::vector<double> run_transform(const Pass& pass,
                                                  Context& context) const override;
  [[nodiscard]] Listed run_listing(const Pass& pass, Context& context) const override;
  void run_pricing(const Pass& pass, Context& context) const override;
  [[nodiscard]] std::vector<double> entries_at(std::vector<Pair> pairs) const override;
  [[nodiscard]] std::unique_ptr<CostSource> subset(std::span<const Node> rows,
                                                   std::span<const Node> columns,
                                                   std::vector<double> offsets) const override;

  Shards<T>* shards_;
  int level_;
  mutable Shortlisted shortlisted_{{{}, 0}, {{}, 0}, {}};  // Of the current pass.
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
