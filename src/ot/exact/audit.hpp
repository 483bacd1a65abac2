#pragma once

#include <cstdint>

#include "ot/drot/estimate.hpp"

namespace longgrain::ot {

// What a round of an exact method, and the audit after it, came to.
enum class Round : std::uint8_t {
  kOptimal,
  kUnfinished,
  kBlocked,  // The method can place no more.
  kOutOfBudget,
};

// Whether a method's tolerance is negligible beside the mean size of its plan's costs.
inline bool is_fine_enough(double tolerance, double cost) {
  return tolerance <= 1e-11 * cost || cost == 0;
}

// Checks an optimum of the working set against all of C, in float64. A pass that finds no violated
// pair, with all the mass placed, is the proof.
class Audit {
 public:
  Audit(const Problem& problem, double cost_scale, Context& context);

  struct Claim {
    double tolerance;  // No arc of the set has a reduced cost under minus this.
    bool all_placed;
    double reach;  // How far the potentials may yet move, if not.
    bool stalled;  // The pairs of the last pass changed nothing.
  };

  // False if there are none. If mass is unplaced, the set gains pairs all the same.
  bool add_violated_pairs(Estimate& estimate, const Claim& claim);

  // The estimate's v with its c-transform, from the latest pass. Empty before the first.
  [[nodiscard]] const Potentials& bound() const { return bound_; }

  // How far the estimate's u lies above that, averaged over the mass.
  [[nodiscard]] double mean_violation() const { return mean_violation_; }

 private:
  Problem problem_;
  Context* context_;
  Potentials bound_;
  double jitter_;
  double mean_violation_ = 0;
};

}  // namespace longgrain::ot
