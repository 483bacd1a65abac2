#pragma once

#include <vector>

#include "ot/cost/cost_source.hpp"
#include "ot/points/point_tree.hpp"

namespace longgrain::ot {

// The distances between two clouds in spatial order, with no matrix. Each row searches a tree of
// the columns, and each column a tree of the rows. A block of rows stands for those rows and for
// the same share of the columns.
//
// Where most pairs tie, a c-transform may be too low by some roundings. Once time is up it may be
// lower still, so that every pass is short. It proves a bound all the same.
class PointCost final : public CostSource {
 public:
  PointCost(Cloud x, Cloud y, Norm norm, Isa isa);

  [[nodiscard]] Index rows() const override { return std::ssize(offsets_); }
  [[nodiscard]] Index columns() const override { return columns_.cloud().size(); }
  [[nodiscard]] std::span<const double> row_offsets() const override { return offsets_; }
  [[nodiscard]] bool may_settle() const override { return true; }

  void prepare(const Pass& pass, Context& context) const override;
  void price(Range block, const PricingJob& job) const override;
  void list_below(Index i, double u, std::span<const double> v, PairList& pairs) const override;
  void gather(std::span<Arc> arcs) const override;
  void transform_rows(Range block, std::span<const double> v, std::span<double> u) const override;
  void transform_columns(Range block, std::span<const double> u,
                         std::span<double> v) const override;
  [[nodiscard]] CoarseProblem coarsen(std::span<const double> a, std::span<const double> b,
                                      Index rows, Index columns, Context& context) const override;

 private:
  [[nodiscard]] bool is_late() const;
  [[nodiscard]] double lowest_slack(const PointTree& tree, std::span<const double> point) const;

  std::vector<double> offsets_;  // All zero.
  mutable PointTree rows_;       // Their ceilings follow the potentials of the current pass.
  mutable PointTree columns_;
  mutable const Monitor* monitor_ = nullptr;  // That of the current pass.
  TreeKernels kernels_;
};

}  // namespace longgrain::ot
