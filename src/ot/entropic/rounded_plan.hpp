#pragma once

#include <optional>
#include <vector>

#include "longgrain/ot/entropic_plan.hpp"
#include "ot/entropic/survey.hpp"

namespace longgrain::ot::entropic {

// A feasible plan made from the plan of a dual point. Its sums are per unit of `form.mass`.
struct RoundedPlan {
  EntropicPlan form;
  double log_mass = 0;
  std::vector<double> row_sums;
  std::vector<double> column_sums;
  double cost = 0;               // Less the row minima.
  double entropy = 0;            // KL of the plan from the product of the shares.
  double divergence = 0;         // KL of the plan from the dual's own.
  double marginal_error = 0;     // Of the dual's own plan, in the 1-norm.
  std::optional<Dual> bounding;  // The same columns, and the rows settled for another eps.
};

// Settles the dual, scales down the columns that hold too much, and tops up what is then missing.
// Where forbidden pairs stand in the way it frees more mass, up to `most_freed` of the whole. That
// always succeeds if it is 1. With a `bound_eps`, the same passes also give `bounding`.
std::optional<RoundedPlan> round_plan(Dual& dual, const Survey& survey, double most_freed,
                                      std::optional<double> bound_eps, RowPasses& passes);

// t e^t - e^t + 1, which is KL(y e^t | y) / y.
double divergence_of_ratio(double t);

// KL(x | y), from x and log y.
double divergence(double x, double log_y);

}  // namespace longgrain::ot::entropic
