#pragma once

#include "ot/drot/estimate.hpp"

namespace longgrain::ot {

// Keeps an estimate's set covering every pair with positive Z, with as few reads of C as it can.
//
// While the potentials have risen by less than the margin that the set was listed with, no pair
// can be missing. A margin far wider than they move only slows the steps.
class Coverage {
 public:
  // `height` is the mean of Z. `stranded` says that some node may be far from all of its arcs.
  void update(const Problem& problem, Estimate& estimate, double height, bool stranded,
              Context& context);

  // What is left of the margin.
  [[nodiscard]] double margin() const { return margin_; }

 private:
  Potentials at_last_update_;
  Potentials at_listing_;
  double listed_margin_ = 0;
  double margin_ = 0;
};

}  // namespace longgrain::ot
