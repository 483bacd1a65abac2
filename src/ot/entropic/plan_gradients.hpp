// Gradients that pass through the optimal plan, from its optimality conditions and with no matrix.
#pragma once

#include <span>
#include <vector>

#include "ot/entropic/derivatives.hpp"
#include "ot/entropic/dual.hpp"

namespace longgrain::ot::entropic {

// cost <C, X> + rows' X 1 + columns' X' 1
struct PlanFunction {
  double cost = 0;
  std::span<const double> rows;
  std::span<const double> columns;
};

struct PlanGradients {
  PointGradients points;
  std::vector<double> log_a;  // In the logarithms of the weights.
  std::vector<double> log_b;
  bool converged = false;  // Whether the linear system behind them was solved.
};

// `plan` and `dual` are the optimum of a balanced or a penalised problem.
PlanGradients plan_gradients(const PlanFunction& function, const EntropicPlan& plan, Dual dual,
                             const CloudPair& clouds, Context& context);

}  // namespace longgrain::ot::entropic
