#include "ot/entropic/ascent.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace longgrain::ot::entropic {
namespace {

// Both in units of eps.
constexpr double kLongestStep = 12;
constexpr double kLeastRange = 18;

double extent(const Scalings& at) {
  const auto [lowest, highest] = std::ranges::minmax(at.x);
  return std::max(-lowest, highest);
}

// How far the scalings may go before the entries that the kernel dropped could matter.
double trusted_range(const ScalingProblem& problem, double accuracy) {
  return std::max(kLeastRange, std::log(accuracy / problem.kernel().floor()) / 2);
}

// A part of the step still gains, because the dual is concave.
Scalings bounded_sinkhorn_step(const Evaluation& point) {
  Scalings next = point.sinkhorn;
  double longest = 0;
  for (std::size_t j = 0; j < next.x.size(); ++j) {
    longest = std::max(longest, std::abs(next.x[j] - point.at.x[j]));
  }
  if (longest <= 2 * kLeastRange) return next;
  const double length = 2 * kLeastRange / longest;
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

bool Ascent::can_start(const Dual& dual) const {
  return budget_->allows(1, must_settle_columns(dual) ? 3 : 2);
}

Evaluation Ascent::evaluate(const ScalingProblem& problem, Scalings at) const {
  Monitor& monitor = budget_->monitor();
  monitor.count(1);
  const double start = monitor.seconds();
  Evaluation point = problem.evaluate(std::move(at));
  budget_->record_iteration(monitor.seconds() - start);
  return point;
}

// Backtracks. If caps are what makes the step fail, it goes as far as the first, holds that node,
// and solves again.
void Ascent::newton_step(const ScalingProblem& problem, Evaluation& point, double accuracy) {
  constexpr double kForcing = 0.1;
  constexpr int kMostSolves = 16;
  constexpr int kTrialsPastCaps = 3;
  constexpr int kMostTrials = 6;
  Clamps clamps(problem, point);
  for (int solves = 0; solves < kMostSolves && point.residual > accuracy; ++solves) {
    NewtonSystem system(problem, point, clamps, kLongestStep);
    system.solve_adaptively(std::clamp(0.5 * accuracy / point.residual, kForcing, 0.5),
                            edges_per_node_, *budget_);
    std::optional<double> to_cap;
    for (int trials = 1; !to_cap; ++trials) {
      if (trials > kMostTrials || !budget_->allows(1)) return;
      const double length = std::pow(4.0, 1 - trials);
      Evaluation trial = evaluate(problem, system.advanced(length));
      if (is_better(trial, point)) {
        point = std::move(trial);
        return;
      }
      if (trials == kTrialsPastCaps) to_cap = system.clamp_first_to_hit(trial, length, clamps);
    }
    if (!budget_->allows(1)) return;
    Evaluation trial = evaluate(problem, system.advanced(*to_cap));
    if (trial.objective >= point.objective - point.noise) point = std::move(trial);
  }
}

Outcome Ascent::climb(const ScalingProblem& problem, Evaluation& point, double accuracy) {
  constexpr double kQuickGain = 0.6;
  constexpr int kMostIdleRounds = 6;
  const double range = trusted_range(problem, accuracy);
  double best_residual = point.residual;
  double best_objective = point.objective;
  for (int idle = 0; idle < kMostIdleRounds; ++idle) {
    if (point.residual <= accuracy) return Outcome::kReached;
    if (!budget_->allows(1)) return Outcome::kOutOfBudget;
    if (extent(point.at) > range) return Outcome::kFar;
    budget_->offer_preview([&] { preview_(problem.dual_at(point)); });
    const double before = point.residual;
    point = evaluate(problem, bounded_sinkhorn_step(point));
    if (point.residual > std::max(accuracy, kQuickGain * before) && extent(point.at) <= range) {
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
  double best = kInfinity;
  for (int fruitless = 0; fruitless < patience; ++fruitless) {
    if (!can_start(dual)) return Outcome::kOutOfBudget;
    if (must_settle_columns(dual)) settle_columns(dual, *passes_);
    if (dual.columns.tau == 0) {  // They do not depend on the rows.
      budget_->monitor().count(1);
      return Outcome::kReached;
    }
    const ScalingProblem problem(dual, store_, accuracy);
    Evaluation point = evaluate(problem, {std::vector<double>(problem.columns())});
    const Outcome outcome = climb(problem, point, accuracy);
    // This step is already paid for, and rounding will settle the rows.
    if (outcome == Outcome::kOutOfBudget && dual.has_plain_columns()) {
      point.at = bounded_sinkhorn_step(point);
    }
    problem.commit(point);
    columns_strayed_ = extent(point.sinkhorn) > extent(point.at) + kLeastRange;
    const bool trusted = extent(point.at) <= trusted_range(problem, accuracy);
    if (outcome == Outcome::kOutOfBudget || (outcome != Outcome::kFar && trusted)) return outcome;
    if (point.residual < best / 2) {
      best = point.residual;
      fruitless = -1;
    }
  }
  return Outcome::kFar;
}

}  // namespace longgrain::ot::entropic
