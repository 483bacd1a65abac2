#pragma once

#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "ot/cost/cost_source.hpp"

namespace longgrain::ot {

// A matrix that is a round trip away, on a device or on other ranks. Each pass is made whole,
// there, in `prepare`. The calls for blocks only hand out what came back: a few numbers for each
// node.
class DistantCost : public CostSource {
 public:
  DistantCost(std::vector<double> offsets, Index columns)
      : offsets_(std::move(offsets)), columns_(columns) {}

  [[nodiscard]] Index rows() const final { return std::ssize(offsets_); }
  [[nodiscard]] Index columns() const final { return columns_; }
  [[nodiscard]] std::span<const double> row_offsets() const final { return offsets_; }
  [[nodiscard]] bool is_distant() const final { return true; }

  void prepare(const Pass& pass, Context& context) const final;
  void list_below(Index i, double u, std::span<const double> v, PairList& pairs) const final;
  void gather(std::span<Arc> arcs) const final;
  void transform_rows(Range block, std::span<const double> v, std::span<double> u) const final;
  void transform_columns(Range block, std::span<const double> u, std::span<double> v) const final;
  [[nodiscard]] CoarseProblem coarsen(std::span<const double> a, std::span<const double> b,
                                      Index rows, Index columns, Context& context) const final;

 protected:
  struct Listed {
    std::vector<Range> rows;  // Places in `pairs`.
    PairList pairs;
  };

 private:
  // One for each kind of pass. What the last finds is for the subclass's `price` to hand out.
  [[nodiscard]] virtual std::vector<double> run_transform(const Pass& pass,
                                                          Context& context) const = 0;
  [[nodiscard]] virtual Listed run_listing(const Pass& pass, Context& context) const = 0;
  virtual void run_pricing(const Pass& pass, Context& context) const = 0;

  // As they are stored, with no offset taken out. There is at least one pair.
  [[nodiscard]] virtual std::vector<double> entries_at(std::vector<Pair> pairs) const = 0;

  // The entries in these rows and columns, which stay where the matrix is.
  [[nodiscard]] virtual std::unique_ptr<CostSource> subset(std::span<const Node> rows,
                                                           std::span<const Node> columns,
                                                           std::vector<double> offsets) const = 0;

  std::vector<double> offsets_;
  Index columns_;
  mutable std::vector<double> transform_;  // These two are of the current pass.
  mutable Listed listed_;
};

}  // namespace longgrain::ot
