#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "ot/objective.hpp"
#include "ot/types.hpp"

namespace longgrain::ot {

// The part of h that needs a prox, in the solver's terms: a total mass of 1, and perhaps
// transposed. It is a sum over columns, and it leaves out the border of a partial problem.
//
// Whatever takes the entries of a column wants them in the order of `rows_in_order`, which keeps
// each group together.
class Penalty {
 public:
  struct Shape {
    Index rows = 0;
    Index columns = 0;
  };

  // `inner` is the shape with no border, and `rows` counts the border.
  Penalty(const Objective& objective, Shape inner, Index rows, double total_mass, bool transposed);

  // For a problem that leaves some nodes out, and keeps the order of the rest and any border. A row
  // becomes new_rows[row], unless that is negative. It may have no capacities or custom term.
  [[nodiscard]] Penalty on_rows(std::span<const Node> new_rows, Index columns) const;

  [[nodiscard]] double quadratic() const { return quadratic_; }
  [[nodiscard]] double group_weight() const { return group_weight_; }
  [[nodiscard]] bool has_capacity() const { return !capacities_.empty(); }
  [[nodiscard]] bool is_custom() const { return custom_ != nullptr; }
  [[nodiscard]] bool has_groups() const { return group_weight_ > 0 || is_custom(); }
  [[nodiscard]] bool is_quadratic() const { return !has_groups() && !has_capacity(); }

  [[nodiscard]] std::span<const Node> rows_in_order() const { return order_; }
  [[nodiscard]] Node group(Node row) const { return group_[row]; }
  [[nodiscard]] std::vector<Index> group_ends() const;  // Places in that order.
  [[nodiscard]] bool covers(Node row, Node column) const {
    return row < inner_.rows && column < inner_.columns;
  }

  // Infinite if there is none. The first is in the caller's masses.
  [[nodiscard]] double given_capacity(Node row, Node column) const {
    double least = kInfinity;
    if (!covers(row, column)) return least;
    for (const MatrixView<double>& limits : capacities_)
      least = std::min(least, limits(row, column));
    return least;
  }
  [[nodiscard]] double capacity(Node row, Node column) const {
    return given_capacity(row, column) / total_mass_;
  }

  // h of the flows of some arcs, which come by column.
  [[nodiscard]] double value(std::span<const Arc> arcs) const;

  // h of a plan, in any order, whose shipments add up to `total_units`.
  [[nodiscard]] double value(std::span<const Shipment> plan, Units total_units) const;

  // The caller's own regulariser, on entries that it covers.
  void custom_prox(ColumnRegulariser::Entries entries, std::span<double> x, double step) const;
  [[nodiscard]] double custom_conjugate(ColumnRegulariser::Entries entries,
                                        std::span<const double> z) const;

 private:
  [[nodiscard]] double column_value(std::span<const Arc> column) const;
  [[nodiscard]] double custom_value(std::span<const Arc> column) const;

  Shape inner_;
  double total_mass_;
  double quadratic_;
  double group_weight_;
  std::vector<MatrixView<double>> capacities_;
  const ColumnRegulariser* custom_;
  std::vector<Node> order_;
  std::vector<Node> group_;  // Of each row. It rises along `order_`.
};

}  // namespace longgrain::ot
