// The passes over the costs that the derivatives of the value need.
#pragma once

#include <span>
#include <vector>

#include "longgrain/ot/entropic_plan.hpp"
#include "ot/entropic/point_rows.hpp"

namespace longgrain::ot::entropic {

// Laid out as the clouds' coordinates are.
struct PointGradients {
  std::vector<double> x;
  std::vector<double> y;
};

// The gradients of sum X_ij distance(x_i, y_j) with the plan held fixed, from one pass. Where a
// distance has a kink, they use one of its subgradients.
PointGradients point_gradients(const EntropicPlan& plan, const CloudPair& clouds, Context& context);

// -eps log sum_j weights_j exp((potentials_j - C_ij) / eps), for each row.
std::vector<double> soft_minima(const CostRows& cost, std::span<const double> potentials,
                                std::span<const double> weights, double eps, Context& context);

}  // namespace longgrain::ot::entropic
