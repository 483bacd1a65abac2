// Coarser lattices, which drop every second position of an axis but not the last.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "ot/cost/cost_source.hpp"
#include "ot/grid/lattice.hpp"

namespace longgrain::ot {

class Thinning {
 public:
  // Along the finest axis. Empty if none has a position to drop.
  static std::optional<Thinning> of(const Lattice& fine);

  [[nodiscard]] const Lattice& coarse() const { return coarse_; }

  // The mass of a dropped cell goes to both sides, in the shares that keep its centre. Were it to
  // go to one, those moves would add up to a drift across the grid, the dearest kind of error to
  // mend.
  [[nodiscard]] std::vector<double> add_up(std::span<const double> fine) const;

  // The transpose of that: linear between the cells that stay.
  [[nodiscard]] std::vector<double> interpolate(std::span<const double> coarse) const;

  // The members of the fine cells, shared out likewise.
  [[nodiscard]] std::vector<Groups::Member> share_out(std::span<const Groups::Member> fine) const;

  // The entries of the cells that stay.
  [[nodiscard]] std::vector<Node> pick(std::span<const Node> fine) const;

 private:
  Thinning(const Lattice& fine, Index axis);

  // Calls visit(fine cell, coarse cell, share).
  template <class Visit>
  void for_each_share(const Visit& visit) const;

  Lattice coarse_;
  std::vector<double> positions_;  // Of the fine axis.
  Index stride_;
  Index slabs_;
};

}  // namespace longgrain::ot
