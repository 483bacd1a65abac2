#include "ot/entropic/ascent.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "ot/entropic/newton_system.hpp"

namespace longgrain::ot::entropic {
namespace {

// Both in units of eps.
constexpr double kLongestStep = 8;
constexpr double kTrustedRange = 12;

double extent(const Scalings& at) {
  const auto [lowest, highest] = std::ranges::minmax(at.x);
  return std::max(-lowest, highest);
}

// A part of the step still gains, because the dual is concave.
Scalings bounded_sinkhorn_step(const Evaluation& point) {
  Scalings next = point.sinkhorn;
  double longest = 0;
  for (std::size_t j = 0; j < next.x.size(); ++j) {
    longest = std::max(longest, std::abs(next.x[j] - point.at.x[j]));
  }
  if (longest <= 2 * kTrustedRange) return next;
  const double length = 2 * kTrustedRange / longest;
  next.level = std::lerp(point.at.level, next.level, length);
  for (std::size_t j = 0; j < next.x.size(); ++j) {
    next.x[j] = std::lerp(point.at.x[j], next.x[j], length);
  }
  return next;
}

// Near the top the objective is flat to rounding, and the residual must decide.
bool is_better(const Evaluation& trial, const Evaluation& point) {
  const double gain = trial.objective - point.objective;
  return gain > point.noise || (gain >= -point.noise && trial.residual < point.residual);
}

}  // namespace

void Ascent::newton_step(const ScalingProblem& problem, Evaluation& point, double accuracy) {
  constexpr Index kDiagonalPatience = 30;
  constexpr Index kFactorPatience = 100;
  constexpr double kLeastDamping = 16 * kEpsilon;
  constexpr int kTrials = 6;
  constexpr double kForcing = 0.1;
  NewtonSystem system(problem, point, std::max(damping_ * point.residual, kLeastDamping));
  const double reduction = std::clamp(0.5 * accuracy / point.residual, kForcing, 0.5);
  if (factorises_ || !system.solve(reduction, kDiagonalPatience, monitor())) {
    if (monitor().allowance(2) == 2) system.factorise(monitor());
    factorises_ = true;
    system.solve(reduction, kFactorPatience, monitor());
  }
  double length = std::min(1.0, kLongestStep / system.largest_step());
  for (int trials = 0; trials < kTrials && !monitor().exhausted(); ++trials) {
    monitor().count(1);
    Evaluation trial = problem.evaluate(system.advanced(length));
    if (is_better(trial, point)) {
      point = std::move(trial);
      break;
    }
    length /= 3;
  }
  damping_ = std::clamp(damping_ * (length == 1 ? 0.25 : std::min(2 / length, 16.0)), 1e-4, 1e12);
}

Outcome Ascent::climb(const ScalingProblem& problem, Evaluation& point, double accuracy) {
  constexpr double kQuickGain = 0.6;
  constexpr int kMostIdleRounds = 6;
  double best_residual = point.residual;
  double best_objective = point.objective;
  for (int idle = 0; idle < kMostIdleRounds; ++idle) {
    if (point.residual <= accuracy) return Outcome::kReached;
    if (monitor().exhausted()) return Outcome::kOutOfBudget;
    if (extent(point.at) > kTrustedRange) return Outcome::kFar;
    const double before = point.residual;
    monitor().count(1);
    point = problem.evaluate(bounded_sinkhorn_step(point));
    if (point.residual > std::max(accuracy, kQuickGain * before) &&
        extent(point.at) <= kTrustedRange) {
      newton_step(problem, point, accuracy);
    }
    if (point.residual < 0.9 * best_residual || point.objective > best_objective + point.noise) {
      idle = -1;
      best_residual = std::min(best_residual, point.residual);
      best_objective = point.objective;
    }
  }
  return Outcome::kStalled;
}

Outcome Ascent::run(Dual& dual, double accuracy, int patience) {
  for (int absorptions = 0; absorptions < patience; ++absorptions) {
    if (monitor().exhausted()) return Outcome::kOutOfBudget;
    monitor().count(1);
    if (columns_strayed_ || !dual.has_plain_columns()) settle_columns(dual, *passes_);
    if (dual.columns.tau == 0) return Outcome::kReached;  // They do not depend on the rows.
    const ScalingProblem problem(dual, store_, accuracy);
    entries_per_node_ = static_cast<double>(problem.kernel().entries()) /
                        static_cast<double>(passes_->rows() + passes_->columns());
    Evaluation point = problem.evaluate({std::vector<double>(problem.columns())});
    const Outcome outcome = climb(problem, point, accuracy);
    problem.commit(point);
    columns_strayed_ = extent(point.at) > 2 * kTrustedRange;
    // The entries that the kernel dropped have grown by at most the spread of the scalings.
    const auto [lowest, highest] = std::ranges::minmax(point.at.x);
    const bool trusted = problem.kernel().floor() * std::exp(highest - lowest) <= accuracy;
    if (outcome == Outcome::kOutOfBudget || (outcome != Outcome::kFar && trusted)) return outcome;
  }
  return Outcome::kFar;
}

}  // namespace longgrain::ot::entropic
