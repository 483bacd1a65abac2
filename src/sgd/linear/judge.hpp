// Measures how far a point is from the optimum, and keeps the best one. It trusts nothing that a
// method has accumulated, and works from the samples.
//
// For multipliers u that their losses allow, with v = sum_i weight_i x_i u_i', the objective
// exceeds the dual's value by sum_i weight_i gap_i(z_i, u_i) + sum_j (h(w_j) + h*(v_j) - v_j w_j),
// where h is the penalty and h* its conjugate. No term is negative, so nothing cancels.
#pragma once

#include <limits>
#include <span>
#include <vector>

#include "sgd/linear/problem.hpp"
#include "sgd/linear/sweeper.hpp"

namespace longgrain::sgd {

class Judge {
 public:
  Judge(const Problem& problem, const LinearOptions& options, Sweeper& sweeper, Context& context);

  // If `multipliers` is empty, they are those that fit the point's scores.
  void examine(std::span<const double> point, std::span<const double> multipliers = {});

  [[nodiscard]] bool has_examined() const { return objective_ < kInfinity; }
  [[nodiscard]] bool satisfied() const { return error() <= goal(); }

  // The gap and the one to reach, or with no penalty the same of the residual.
  [[nodiscard]] double error() const { return problem_.penalty.none() ? residual_ : gap(); }
  [[nodiscard]] double goal() const;

  // Of the best point. Until there is one, the objective is that of the constant model.
  [[nodiscard]] std::span<const double> point() const { return best_; }
  [[nodiscard]] double objective() const { return has_examined() ? objective_ : constant_loss_; }
  [[nodiscard]] double gap() const { return has_examined() ? gap_ : constant_loss_; }
  [[nodiscard]] double residual() const { return residual_; }
  [[nodiscard]] bool is_worse_than_constant() const { return objective_ > constant_loss_; }

  // Of each point that it has examined.
  [[nodiscard]] const std::vector<Checkpoint>& history() const { return history_; }

  // Of the latest point.
  [[nodiscard]] std::span<const double> scores() const { return scores_; }
  [[nodiscard]] bool latest_is_far_worse() const { return far_worse_; }

 private:
  static constexpr double kInfinity = std::numeric_limits<double>::infinity();

  void measure_constant_model();
  [[nodiscard]] double spread(Index feature) const;
  void take_products(std::span<const double> point, std::span<const double> multipliers);
  [[nodiscard]] double objective_at(std::span<const double> point);
  [[nodiscard]] double loss_gap(double scale);
  [[nodiscard]] double gap_at(std::span<const double> point, double unscaled_loss_gap);
  [[nodiscard]] double residual_at(std::span<const double> point, double unscaled_loss_gap);

  const Problem& problem_;
  Sweeper& sweeper_;
  Context& context_;
  double tol_;
  double constant_loss_ = 0;
  double constant_squares_ = 0;  // The weighted sum of squares of that model's multipliers.
  double negligible_ = 0;        // An objective that rounding cannot tell from 0.
  Vector feature_sums_;          // Only if the residual decides when to stop.

  Vector scores_;
  Vector multipliers_;
  Vector combined_;  // v

  bool far_worse_ = false;
  std::vector<Checkpoint> history_;

  Vector best_;
  double objective_ = kInfinity;
  double gap_ = kInfinity;
  double residual_ = kInfinity;
};

}  // namespace longgrain::sgd
