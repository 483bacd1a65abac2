#pragma once

#include <vector>

#include "ot/exact/audit.hpp"
#include "ot/exact/network_simplex.hpp"

namespace longgrain::ot {

// Solves the whole problem with a simplex that sees only the working set. Each round pivots to the
// optimum of the set, and then has that audited.
class SimplexDriver {
 public:
  SimplexDriver(const Problem& problem, Estimate estimate, Context& context);

  // Blocked if only forbidden pairs, or huge ones for a rounding error's worth, could place more.
  Round run_round();

  [[nodiscard]] std::vector<Shipment> shipments() const { return simplex_.shipments(); }
  [[nodiscard]] Units unplaced() const { return simplex_.unplaced(); }
  [[nodiscard]] const Estimate& estimate() const { return estimate_; }
  [[nodiscard]] const Audit& audit() const { return audit_; }

  // For a problem that only provides a start: any amount of mass may go unplaced.
  void avoid_huge_costs() { expendable_ = problem_.masses->total_units; }

  // Then unplaced mass only means that the radius is too small, and it grows no further than it
  // must.
  void rely_on_set_holding_a_plan() { set_holds_a_plan_ = true; }

 private:
  double cheapest_crossing();
  [[nodiscard]] double dearest_in_use() const;
  [[nodiscard]] bool is_precise() const;
  void move_centre(double radius);

  Problem problem_;
  Context* context_;
  Estimate estimate_;
  NetworkSimplex simplex_;
  Potentials centre_;
  double radius_ = 0;
  Audit audit_;
  Units expendable_;
  bool set_holds_a_plan_ = false;
  bool refined_ = false;
};

}  // namespace longgrain::ot
