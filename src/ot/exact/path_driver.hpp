#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "ot/exact/audit.hpp"
#include "ot/exact/path_flow.hpp"

namespace longgrain::ot {

// The mass of which every node has a few whole multiples, as with uniform weights, if the problem
// is one that paths solve faster than the simplex. Half of the simplex's tree would be empty arcs,
// and most of its pivots would move no mass.
std::optional<Units> quantum_for_paths(const Problem& problem);

// As SimplexDriver, with shortest paths in place of pivots. It leaves whatever is out of the
// ordinary to the simplex, which can go on from its estimate.
class PathDriver {
 public:
  PathDriver(const Problem& problem, Units quantum, Estimate estimate, Context& context);

  // Blocked if the simplex should take over.
  Round run_round();

  // The flows are those of the estimate's set. They are a plan if nothing is unplaced.
  [[nodiscard]] std::vector<Shipment> shipments() const;
  [[nodiscard]] Units unplaced() const { return flow_.unplaced(); }
  [[nodiscard]] const Estimate& estimate() const { return estimate_; }
  [[nodiscard]] Estimate release() && { return std::move(estimate_); }
  [[nodiscard]] const Audit& audit() const { return audit_; }

 private:
  Problem problem_;
  Units quantum_;
  Context* context_;
  Estimate estimate_;
  PathFlow flow_;
  Audit audit_;
  int rounds_ = 0;
};

}  // namespace longgrain::ot
