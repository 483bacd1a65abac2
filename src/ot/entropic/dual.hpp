// The dual variables, and Sinkhorn's two half steps on them in the log domain. Those are exact at
// any eps and from any start, and cost an exponential for each entry of C.
#pragma once

#include <optional>
#include <vector>

#include "ot/entropic/cost_rows.hpp"
#include "ot/entropic/side.hpp"

namespace longgrain::ot::entropic {

// A node with a smaller share of the mass cannot affect the others, and only the log domain moves
// it.
constexpr double kLightShare = 1e-25;

constexpr double kLeastEps = 1e-300;  // Its reciprocal is finite.

struct Dual {
  Side rows;
  Side columns;
  double eps = 0;
  std::optional<double> mass;  // That of every feasible plan, unless a side is soft.
  bool partial = false;        // The caller asked for that mass, and so for its price.

  // If so, the columns' targets are their weights, and need no pass to be found.
  [[nodiscard]] bool has_plain_columns() const;
};

// Turns rows of C into rows of the plan, up to a factor each.
class GibbsRows {
 public:
  struct Softened {
    Index count;    // Of the entries written.
    double sum;     // Theirs. The largest is 1, unless the row has no allowed pair.
    double excess;  // As Side::settle takes it.
    double peak;    // The largest exponent, which was taken out of all.
  };

  GibbsRows(const Dual& dual, const Kernels& kernels);

  // Writes to row.work. Entries under exp(cutoff) become 0, or are left out if `places` is given to
  // list the columns of the others.
  Softened operator()(const RowPasses::Row& row, double cutoff, Node* places = nullptr) const;

  // The two parts of each column's term in the exponents.
  [[nodiscard]] const std::vector<double>& high() const { return high_; }
  [[nodiscard]] const std::vector<double>& shift() const { return shift_; }

 private:
  const Dual* dual_;
  const Kernels* kernels_;
  std::vector<double> high_;
  std::vector<double> shift_;
};

// Each row's excess, as Side::settle takes it.
std::vector<double> row_excess(const Dual& dual, RowPasses& passes);

// Maximises the dual over the row potentials.
void settle_rows(Dual& dual, RowPasses& passes);

// The same, and returns the column sums, as shares of their total.
std::vector<double> settle_rows_and_sum(Dual& dual, RowPasses& passes);

// Maximises it over one row's potential, however far off that is. `gibbs` is that of `dual`.
void settle_far_row(Dual& dual, const GibbsRows& gibbs, const RowPasses::Row& row);

// Maximises it over the column potentials, and with them over the price of mass or the translation.
void settle_columns(Dual& dual, RowPasses& passes);

}  // namespace longgrain::ot::entropic
