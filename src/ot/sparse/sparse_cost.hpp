#pragma once

#include <vector>

#include "ot/cost/cost_source.hpp"

namespace longgrain::ot {

// The allowed pairs, by row and then by rising column. Every pass reads each of them once.
class SparseCost final : public CostSource {
 public:
  // The costs in `pairs` have had their row's offset taken out.
  SparseCost(Index columns, std::vector<Index> row_start, PairList pairs,
             std::vector<double> row_offsets);

  [[nodiscard]] Index rows() const override { return std::ssize(offsets_); }
  [[nodiscard]] Index columns() const override { return columns_; }
  [[nodiscard]] std::span<const double> row_offsets() const override { return offsets_; }
  [[nodiscard]] Index size() const { return row_start_.back(); }

  // Calls visit(column, cost) for each pair of the row.
  template <class Visit>
  void for_row(Index i, const Visit& visit) const {
    for (Index at = row_start_[i]; at < row_start_[i + 1]; ++at) {
      visit(pairs_.columns[at], pairs_.costs[at]);
    }
  }

  void price(Range block, const PricingJob& job) const override;
  void list_below(Index i, double u, std::span<const double> v, PairList& pairs) const override;
  void gather(std::span<Arc> arcs) const override;
  void transform_rows(Range block, std::span<const double> v, std::span<double> u) const override;
  void transform_columns(Range block, std::span<const double> u,
                         std::span<double> v) const override;

  // A sample of the nodes would share almost no pairs, so there is no coarser problem.
  [[nodiscard]] CoarseProblem coarsen(std::span<const double> /*a*/, std::span<const double> /*b*/,
                                      Index /*rows*/, Index /*columns*/,
                                      Context& /*context*/) const override {
    return {};
  }

 private:
  Index columns_;
  std::vector<Index> row_start_;
  PairList pairs_;
  std::vector<double> offsets_;
};

}  // namespace longgrain::ot
