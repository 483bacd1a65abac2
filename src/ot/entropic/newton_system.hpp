#pragma once

#include <optional>
#include <span>
#include <vector>

#include "ot/entropic/budget.hpp"
#include "ot/entropic/laplacian_factor.hpp"
#include "ot/entropic/scaling.hpp"

namespace longgrain::ot::entropic {

// The rows and columns that a Newton step is to treat as held at their caps.
struct Clamps {
  // Those of the point, less the columns that Sinkhorn's step would release.
  Clamps(const ScalingProblem& problem, const Evaluation& point);

  std::vector<bool> rows;
  std::vector<bool> columns;
};

// Newton's equations at one point of a scaling problem, with row masses r and column masses c:
//
//   (diag(c + extra) - X' diag(response / r) X) step = target - c
//
// The matrix is what remains of the plan's graph Laplacian when its rows are eliminated, and one
// product with it costs what one Sinkhorn iteration does. Clamped columns move with their
// ceiling, as one last unknown.
class NewtonSystem {
 public:
  // Each unknown is damped by its own |gradient| / radius. The matrix has no positive entry off its
  // diagonal, so by the maximum principle no unknown then moves by more than `radius`. Unlike one
  // damping for all, this lets a stray cluster slow only itself.
  NewtonSystem(const ScalingProblem& problem, const Evaluation& point, const Clamps& clamps,
               double radius);

  // Replaces the right-hand side, before any solve. No column may be clamped.
  void pose(std::span<const double> right_side);

  // Improves the step. True if the residual fell to `reduction` times that of no step, in the
  // 1-norm. `edges_per_node` is the size of the preconditioner, 0 for the diagonal, and grows if
  // that proves too weak.
  bool solve_adaptively(double reduction, Index& edges_per_node, Budget& budget);

  [[nodiscard]] double move(Index unknown) const;
  [[nodiscard]] Scalings advanced(double length) const;

  // The length at which the step first brings a free node to its cap, judged from a `trial` of
  // `length`. Adds that node to `clamps`. Nodes lighter than the residual are let through.
  std::optional<double> clamp_first_to_hit(const Evaluation& trial, double length,
                                           Clamps& clamps) const;

 private:
  // Preconditions with a factor of a sample of the graph, and no longer with the diagonal.
  void factorise(Index edges_per_node, Budget& budget);
  bool solve(double reduction, Budget& budget);
  void multiply(std::span<const double> direction, std::span<double> product) const;
  [[nodiscard]] std::vector<double> preconditioned(std::span<const double> residual) const;
  [[nodiscard]] std::vector<Edge> sample_edges(Index count, Budget& budget) const;

  const ScalingProblem* problem_;
  const Evaluation* point_;
  const Clamps* clamps_;
  double radius_;
  std::vector<Node> unknown_;  // Of each column.
  std::vector<double> row_weight_;
  std::vector<double> extra_;
  std::vector<double> diagonal_;
  std::vector<double> residual_;
  std::vector<double> step_;
  double gradient_norm_;
  std::optional<LaplacianFactor> factor_;
};

}  // namespace longgrain::ot::entropic
