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

// rows_i + columns_j + cost * C_ij, or 1 if `rows` is empty.
struct PairFactors {
  std::vector<double> rows;
  std::vector<double> columns;
  double cost = 0;
};

// The gradients of sum X_ij distance(x_i, y_j) with the plan held fixed, from one pass. Where a
// distance has a kink, they use one of its subgradients. Each X_ij is first multiplied by its
// factor.
PointGradients point_gradients(const EntropicPlan& plan, const CloudPair& clouds, Context& context,
                               const PairFactors& factors = {});

// -eps log sum_j weights_j exp((potentials_j - C_ij) / eps), for each row.
std::vector<double> soft_minima(const CostRows& cost, std::span<const double> potentials,
                                std::span<const double> weights, double eps, Context& context);

}  // namespace longgrain::ot::entropic
