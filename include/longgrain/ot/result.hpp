#pragma once

#include <optional>
#include <vector>

#include "longgrain/base/summary.hpp"
#include "longgrain/ot/entropic_plan.hpp"
#include "longgrain/ot/plan.hpp"

namespace longgrain::ot {

/// A plan, its value, and the proof of how near that is to the optimum. Whatever the status, the
/// plan is feasible and the potentials prove the gap. With no regulariser they satisfy
/// u_i + v_j + mass_price <= C_ij.
struct Result {
  double value = 0;  ///< The objective: <C, X> + h(X), and the penalties if it is unbalanced.
  double cost = 0;   ///< <C, X>
  double gap = 0;    ///< `value` less the lower bound, which with no regulariser is a'u + b'v.
  Plan plan;         ///< Empty if the regulariser is Entropic.
  std::vector<double> u;
  std::vector<double> v;
  Summary summary;

  /// The potential of the constraint `mass`, and 0 without it. With it, u <= 0 and v <= 0, and the
  /// lower bound gains mass * mass_price.
  double mass_price = 0;
  std::optional<EntropicPlan> entropic_plan;
};

}  // namespace longgrain::ot
