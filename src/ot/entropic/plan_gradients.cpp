// With G the function's gradient in X at fixed C, the multipliers of the optimality conditions
// solve
//
//   alpha_i = response_a * sum_j X_ij (G_ij - beta_j) / (X 1)_i,  and likewise for beta.
//
// Eliminating alpha leaves the matrix of a Newton step. The gradient in C is then
// X_ij (cost + (alpha_i + beta_j - G_ij) / eps), and that in log a_i is sum_j X_ij (G_ij - beta_j).
#include "ot/entropic/plan_gradients.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.hpp"
#include "ot/entropic/newton_system.hpp"

namespace longgrain::ot::entropic {
namespace {

constexpr double kAccuracy = 1e-9;

// The rows' response to given multipliers of the columns, for a plan of total 1.
struct Response {
  std::vector<double> row_means;    // Of G_ij - beta_j.
  std::vector<double> column_sums;  // Of X_ij (G_ij - alpha_i).
};

Response respond(const PlanFunction& function, std::span<const double> beta, const Dual& dual,
                 RowPasses& passes) {
  const Index n = passes.columns();
  const GibbsRows gibbs(dual, passes.kernels());
  const std::vector<double> shares = dual.rows.marginal_shares();
  Response response{std::vector<double>(passes.rows()), std::vector<double>(n)};
  ColumnSums sums(passes.parts(), n);
  passes.for_each_row([&](const RowPasses::Row& row) {
    if (shares[row.index] == 0) return;
    const double total = gibbs(row, kLeastExponent).sum;
    const double own = function.rows[row.index];
    const auto slope = [&](Index j) { return (function.cost * row.cost[j]) + function.columns[j]; };
    double sum = 0;
    for (Index j = 0; j < n; ++j) sum += row.work[j] * (slope(j) - beta[j]);
    response.row_means[row.index] = own + (sum / total);
    const double rest = own - (dual.rows.response(dual.eps) * response.row_means[row.index]);
    const double scale = shares[row.index] / total;
    double* part = sums.of(row.part);
    for (Index j = 0; j < n; ++j) part[j] += scale * row.work[j] * (slope(j) + rest);
  });
  sums.drain(response.column_sums);
  return response;
}

// Starts from beta = 0, and returns whether it arrived.
bool find_multipliers(std::vector<double>& beta, const PlanFunction& function, Dual& dual,
                      RowPasses& passes) {
  constexpr int kMostRounds = 12;
  KernelStore store(passes);
  const ScalingProblem problem(dual, store, kAccuracy);
  const Evaluation point = problem.evaluate({beta});
  const Response response = respond(function, beta, dual, passes);
  double size = 0;
  double noise = 0;
  for (const double sum : response.column_sums) size += std::abs(sum);
  for (Index i = 0; i < passes.rows(); ++i) {
    noise += 256 * kEpsilon * point.row_mass[i] * std::abs(response.row_means[i]);
  }
  if (size <= noise) return true;

  const Clamps clamps(problem, point);
  NewtonSystem system(problem, point, clamps, kInfinity);
  system.pose(response.column_sums);
  Budget budget(passes);
  Index edges_per_node = 0;
  bool solved = false;
  for (int round = 0; round < kMostRounds && !solved; ++round) {
    solved =
        system.solve_adaptively(std::max(10 * kAccuracy, noise / size), edges_per_node, budget);
  }
  for (Index j = 0; j < passes.columns(); ++j) beta[j] = system.move(j);
  return solved;
}

}  // namespace

PlanGradients plan_gradients(const PlanFunction& function, const EntropicPlan& plan, Dual dual,
                             const CloudPair& clouds, Context& context) {
  const Index m = clouds.x.size();
  const Index n = clouds.y.size();
  if (std::ssize(function.rows) != m || std::ssize(function.columns) != n) {
    reject("the function has ", function.rows.size(), " and ", function.columns.size(),
           " coefficients, but there are ", m, " and ", n, " points");
  }
  RowPasses passes(rows_of(clouds, context.isa), context);
  if (!dual.has_plain_columns()) settle_columns(dual, passes);
  std::vector<double> beta(n);
  PlanGradients gradients{.converged = true};
  if (dual.columns.tau > 0) {
    gradients.converged = find_multipliers(beta, function, dual, passes);
  } else {
    settle_rows(dual, passes);
  }

  const Response response = respond(function, beta, dual, passes);
  const std::vector<double> shares = dual.rows.marginal_shares();
  PairFactors factors{.cost = -function.cost / dual.eps};
  for (Index i = 0; i < m; ++i) {
    const double alpha = dual.rows.response(dual.eps) * response.row_means[i];
    factors.rows.push_back(function.cost + ((alpha - function.rows[i]) / dual.eps));
    gradients.log_a.push_back(plan.mass * shares[i] * response.row_means[i]);
  }
  for (Index j = 0; j < n; ++j) {
    factors.columns.push_back((beta[j] - function.columns[j]) / dual.eps);
    gradients.log_b.push_back(plan.mass * response.column_sums[j]);
  }
  gradients.points = point_gradients(plan, clouds, context, factors);
  return gradients;
}

}  // namespace longgrain::ot::entropic
