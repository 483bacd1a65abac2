#pragma once

#include <vector>

#include "ot/cost/cost_source.hpp"
#include "ot/grid/separable_transform.hpp"

namespace longgrain::ot {

// A separable distance between the cells of two lattices. Each pass finds every cell's best partner
// exactly, which is all that a proof needs. The runners-up are sought only where they nearly always
// are: around that partner, and at the best partners of the cell's neighbours.
class GridCost final : public CostSource {
 public:
  GridCost(Lattice rows, Lattice columns, Norm norm);

  [[nodiscard]] Index rows() const override { return rows_.size; }
  [[nodiscard]] Index columns() const override { return columns_.size; }
  [[nodiscard]] std::span<const double> row_offsets() const override { return offsets_; }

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
  struct Side {
    explicit Side(Lattice positions);

    Lattice lattice;
    Index size;
    Cloud cells;
    std::vector<Node> adjacent;      // Steps to the cells that share a face with one,
    std::vector<Node> around;        // and to those that share at least an edge, and itself.
    mutable std::vector<Node> best;  // Each cell's partner, for the potentials of the current pass.
  };

  struct Offering;

  template <int Dimensions>
  void offer_candidates(const Offering& offering) const;
  [[nodiscard]] double lowest_slack(const Side& own, const Side& other, Index cell,
                                    std::span<const double> potentials) const;

  Side rows_;
  Side columns_;
  Norm norm_;
  std::vector<double> offsets_;  // All zero.
};

}  // namespace longgrain::ot
