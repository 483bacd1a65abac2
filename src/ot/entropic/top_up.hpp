#pragma once

#include <vector>

#include "ot/entropic/cost_rows.hpp"
#include "ot/plan/blocked.hpp"
#include "ot/plan/max_flow.hpp"

namespace longgrain::ot::entropic {

// Moves spare mass from rows to columns that have room for it, over a few pairs that are not dear.
class TopUp {
 public:
  // A pair's price is its cost less `potentials`, which must outlive this.
  TopUp(RowPasses& passes, const Potentials& potentials, std::vector<double> spare,
        std::vector<double> room);

  // Moves at least `amount`, or as much as the pairs priced up to `limit` can carry.
  void run(double amount, double limit);

  [[nodiscard]] double moved() const;

  // The pairs in use, with their flows scaled down if they add up to more than `amount`.
  [[nodiscard]] std::vector<Arc> flows(double amount) const;

  // After a run that fell short: the lowest price at which more would move, and the obstacle.
  [[nodiscard]] double next_price() const { return next_price_; }
  [[nodiscard]] Blocked obstacle() const { return flow_.blocked(); }

  [[nodiscard]] double price(Node row, Node column, double cost) const;

 private:
  void pair_in_order(double limit);
  bool add_pairs_across_cut(double limit);

  RowPasses* passes_;
  const Potentials* potentials_;
  std::vector<double> spare_;
  std::vector<double> room_;
  double unit_;
  MaxFlow flow_;
  Units supply_;
  double next_price_ = kInfinity;
  std::uint64_t rounds_ = 0;
};

}  // namespace longgrain::ot::entropic
