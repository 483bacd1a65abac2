#pragma once

#include <vector>

#include "ot/drot/estimate.hpp"
#include "ot/exact/network_simplex.hpp"

namespace longgrain::ot {

// Solves the whole problem with a simplex that sees only the working set. Each round pivots to the
// optimum of the set, then prices all of C in float64 and adds the pairs that it violates. A pass
// that finds none, with all the mass placed, is the proof.
class SimplexDriver {
 public:
  SimplexDriver(const Problem& problem, Estimate estimate, Context& context);

  enum class State : std::uint8_t {
    kOptimal,
    kUnfinished,
    kBlocked,  // Only forbidden pairs, or huge ones for a rounding error's worth, could place more.
    kOutOfBudget,
  };
  State run_round();

  [[nodiscard]] std::vector<Shipment> shipments() const { return simplex_.shipments(); }
  [[nodiscard]] Units unplaced() const { return simplex_.unplaced(); }
  [[nodiscard]] const Estimate& estimate() const { return estimate_; }

  // The estimate's v with its c-transform, from the latest pass. Empty before the first.
  [[nodiscard]] const Potentials& bound() const { return bound_; }

  // How far the estimate's u lies above that, averaged over the mass.
  [[nodiscard]] double mean_violation() const { return mean_violation_; }

  // For a problem that only provides a start: any amount of mass may go unplaced.
  void avoid_huge_costs() { expendable_ = problem_.masses->total_units; }

  // Then unplaced mass only means that the radius is too small, and it grows no further than it
  // must.
  void rely_on_set_holding_a_plan() { set_holds_a_plan_ = true; }

 private:
  bool add_violated_pairs(bool stalled);
  double cheapest_crossing();
  [[nodiscard]] double dearest_in_use() const;
  [[nodiscard]] bool is_precise() const;
  void move_centre(double radius);

  Problem problem_;
  Context* context_;
  Estimate estimate_;
  NetworkSimplex simplex_;
  Potentials centre_;
  Potentials bound_;
  double radius_ = 0;
  double jitter_;
  double mean_violation_ = 0;
  Units expendable_;
  bool set_holds_a_plan_ = false;
  bool refined_ = false;
};

}  // namespace longgrain::ot
