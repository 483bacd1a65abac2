#pragma once

#include <optional>
#include <span>
#include <vector>

#include "ot/entropic/laplacian_factor.hpp"
#include "ot/entropic/scaling.hpp"

namespace longgrain::ot::entropic {

// Newton's equations at one point of a scaling problem, with row masses r and column masses c:
//
//   (diag(c + extra) - X' diag(response / r) X) step = target - c
//
// The matrix is what remains of the plan's graph Laplacian when its rows are eliminated, and one
// product with it costs what one Sinkhorn iteration does. Columns that press on their ceiling move
// with it, as one last unknown.
class NewtonSystem {
 public:
  // `damping` is Levenberg's, relative to the masses.
  NewtonSystem(const ScalingProblem& problem, const Evaluation& point, double damping);

  // Preconditions with a factor of a sample of the graph, and no longer with the diagonal.
  void factorise(Monitor& monitor);

  // Improves the step by conjugate gradients. True if the residual fell to `reduction` times that
  // of no step, in the 1-norm.
  bool solve(double reduction, Index most_iterations, Monitor& monitor);

  [[nodiscard]] double largest_step() const;
  [[nodiscard]] Scalings advanced(double length) const;

 private:
  void multiply(std::span<const double> direction, std::span<double> product) const;
  [[nodiscard]] std::vector<double> preconditioned(std::span<const double> residual) const;
  [[nodiscard]] std::vector<Edge> sample_edges(Monitor& monitor) const;

  const ScalingProblem* problem_;
  const Evaluation* point_;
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
