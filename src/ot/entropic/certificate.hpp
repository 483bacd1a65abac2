#pragma once

#include "longgrain/ot/result.hpp"
#include "ot/entropic/rounded_plan.hpp"

namespace longgrain::ot::entropic {

struct Certificate {
  Result result;  // In the solver's orientation, with no summary.

  // The gap over the value less its constants: the minima of the costs, and the entropy of the
  // total mass. Neither can then flatter it.
  double relative_gap = 0;
  double marginal_error = 0;  // Before rounding.
  bool is_rounding = false;   // The gap is no more than the rounding error of the plan can cause.
};

// Down, since at small eps an ulp upward can multiply G many times.
double rounded_down(Wide number);

// Judges a plan that was rounded from `dual`, for the problem with `eps`. That may be less than
// the dual's own.
Certificate certify(RoundedPlan plan, Dual dual, double eps, const Survey& survey,
                    RowPasses& passes);

}  // namespace longgrain::ot::entropic
