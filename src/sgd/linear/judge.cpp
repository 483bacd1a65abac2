#include "sgd/linear/judge.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "sgd/linear/balance.hpp"

namespace longgrain::sgd {
namespace {

constexpr double kDefaultTol = 1e-6;
constexpr double kRounding = 1e-14;  // Of an objective, or of the constant model's.
constexpr Index kLossTime = 30;

}  // namespace

Judge::Judge(const Problem& problem, const LinearOptions& options, Sweeper& sweeper,
             Context& context)
    : problem_(problem),
      sweeper_(sweeper),
      context_(context),
      tol_(options.tol.value_or(kDefaultTol)),
      scores_(problem.samples() * problem.outputs()),
      multipliers_(scores_.size()),
      combined_(problem.point_size()),
      best_(problem.point_size()) {
  measure_constant_model();
  if (problem.penalty.none() && problem.intercept == Intercept::kFree) {
    std::ranges::fill(multipliers_, 1);
    feature_sums_ = Vector(problem.point_size());
    sweeper.combine(multipliers_, feature_sums_);
  }
}

// The intercept takes up a feature's mean, so only its spread shows how far off its weight is.
double Judge::spread(Index feature) const {
  const double squares = problem_.squares(feature);
  if (feature_sums_.size() == 0 || feature == problem_.features()) return squares;
  const double sum = feature_sums_[feature * problem_.outputs()];
  return std::max(squares - (sum * (sum / problem_.total_weight)), kRounding * squares);
}

void Judge::measure_constant_model() {
  std::vector<double> u(problem_.outputs());
  const auto add = [&](double y, double weight) {
    constant_loss_ += weight * problem_.loss.value(problem_.constant_scores.data(), y);
    problem_.loss.multipliers(problem_.constant_scores.data(), y, u.data());
    for (const double number : u) constant_squares_ += weight * number * number;
  };
  if (problem_.loss.kind == Loss::kSquared) {
    for (Index at = 0; at < problem_.samples(); ++at) {
      add(problem_.labels[at], problem_.weight(at));
      negligible_ += problem_.weight(at) * std::pow(kRounding * problem_.labels[at], 2);
    }
    return;
  }
  std::vector<double> weight_of(problem_.outputs() + 2);  // Labels start at -1.
  for (Index at = 0; at < problem_.samples(); ++at) {
    weight_of[static_cast<Index>(problem_.labels[at]) + 1] += problem_.weight(at);
  }
  for (Index at = 0; at < std::ssize(weight_of); ++at) {
    if (weight_of[at] > 0) add(static_cast<double>(at - 1), weight_of[at]);
  }
  // With one class alone the optimum may be 0, which no relative gap reaches.
  if (std::ranges::count_if(weight_of, [](double weight) { return weight > 0; }) == 1) {
    negligible_ = kRounding * problem_.total_weight;
  }
}

double Judge::goal() const {
  if (problem_.penalty.none()) return std::max(tol_, kRounding);
  const double rounding = std::min(kRounding * constant_loss_, 1e-9 * objective());
  return std::max({tol_ * objective(), rounding, negligible_});
}

void Judge::examine(std::span<const double> point, std::span<const double> multipliers) {
  take_products(point, multipliers);
  const double objective = objective_at(point);
  far_worse_ = !std::isfinite(objective) || objective > 1.1 * this->objective();
  if (!std::isfinite(objective)) return;
  const double unscaled_loss_gap = loss_gap(1);
  const double gap = std::min(objective, gap_at(point, unscaled_loss_gap));  // 0 is a bound too.
  history_.push_back({context_.monitor.iterations(), context_.monitor.seconds(), objective});

  const double rise = objective - objective_;
  // With no penalty the weights may be huge, and cancel in the scores.
  const double noise = (problem_.penalty.none() ? 1e-9 : kRounding) * objective;
  if (rise > noise) {
    gap_ = std::clamp(gap - rise, 0.0, gap_);
  } else {
    // Near the optimum, objectives differ by rounding alone, and the residual tells more.
    const double residual = residual_at(point, unscaled_loss_gap);
    if (rise < -noise || residual < residual_) {
      gap_ = has_examined() ? std::clamp(gap_ + rise, 0.0, gap) : gap;
      objective_ = objective;
      residual_ = residual;
      copy(context_, point, best_);
    }
  }
  if (!problem_.penalty.none() && objective_ > 0) context_.monitor.record_gap(gap_ / objective_);
}

void Judge::take_products(std::span<const double> point, std::span<const double> multipliers) {
  const Index outputs = problem_.outputs();
  const bool fitted = multipliers.empty();
  if (fitted) {
    sweeper_.find_scores(point, scores_);
    problem_.fit_multipliers(scores_, multipliers_, context_);
  } else {
    copy(context_, multipliers, multipliers_);
  }
  if (problem_.intercept == Intercept::kFree) balance(problem_, multipliers_, context_);
  if (fitted) {
    sweeper_.combine(multipliers_, combined_);
    return;
  }
  sweeper_.run({.point = point, .sum = combined_, .visit = [&](Index sample, double* z) {
                  for (Index k = 0; k < outputs; ++k) {
                    scores_[(sample * outputs) + k] = z[k];
                    z[k] = problem_.weight(sample) * multipliers_[(sample * outputs) + k];
                  }
                }});
}

double Judge::objective_at(std::span<const double> point) {
  const Index outputs = problem_.outputs();
  const double losses = sum_over(context_, problem_.samples(), kLossTime * outputs, [&](Index at) {
    return problem_.weight(at) * problem_.loss.value(&scores_[at * outputs], problem_.labels[at]);
  });
  return losses + sum_over(context_, problem_.point_size(), 1,
                           [&](Index at) { return problem_.penalty_at(at).value(point[at]); });
}

double Judge::loss_gap(double scale) {
  const Index outputs = problem_.outputs();
  return sum_over(context_, problem_.samples(), kLossTime * outputs, [&](Index at) {
    return problem_.weight(at) * problem_.loss.gap(&scores_[at * outputs], problem_.labels[at],
                                                   &multipliers_[at * outputs], scale);
  });
}

double Judge::gap_at(std::span<const double> point, double unscaled_loss_gap) {
  const Index penalised = problem_.penalised_size();
  const double l2 = problem_.penalty.l2;
  const double l1 = problem_.penalty.l1;
  // What rounding has left of the free intercepts' imbalance.
  double imbalance = 0;
  for (Index at = penalised; at < problem_.point_size(); ++at) {
    imbalance += std::abs(point[at] * combined_[at]);
  }
  double gap = kInfinity;
  if (l2 > 0) {
    gap = unscaled_loss_gap + sum_over(context_, penalised, 2, [&](Index at) {
            const double w = point[at];
            const double mismatch = (l2 * w) - soft_threshold(combined_[at], l1);
            return (mismatch * mismatch / (2 * l2)) +
                   ((l1 * std::abs(w)) - (std::clamp(combined_[at], -l1, l1) * w));
          });
  }
  // Multipliers that are scaled down until no |v_j| exceeds l1 prove a bound that needs no l2.
  if (l1 > 0) {
    const double largest =
        largest_over(context_, penalised, 1, [&](Index at) { return std::abs(combined_[at]); });
    const double scale = largest > l1 ? l1 / largest : 1;
    gap = std::min(gap, loss_gap(scale) + sum_over(context_, penalised, 1, [&](Index at) {
                          return problem_.penalty.value(point[at]) -
                                 (scale * combined_[at] * point[at]);
                        }));
  }
  return std::max(gap + imbalance, 0.0);
}

double Judge::residual_at(std::span<const double> point, double unscaled_loss_gap) {
  const Index outputs = problem_.outputs();
  if (constant_squares_ == 0) return objective_at(point) == 0 ? 0 : 1;
  const double weights = largest_over(context_, problem_.features() + 1, 2 * outputs, [&](Index j) {
    const Penalty penalty = problem_.penalty_of(j);
    double most = 0;
    for (Index at = j * outputs; at < (j + 1) * outputs; ++at) {
      const double slope = (penalty.l2 * point[at]) - combined_[at];
      most =
          std::max(most, std::abs(point[at] == 0 ? soft_threshold(slope, penalty.l1)
                                                 : slope + std::copysign(penalty.l1, point[at])));
    }
    return spread(j) > 0 ? most * most / spread(j) : 0;
  });
  // The multipliers must also fit the scores.
  const double samples =
      !problem_.loss.smooth()
          ? unscaled_loss_gap * unscaled_loss_gap / constant_squares_
          : sum_over(context_, problem_.samples(), kLossTime * outputs, [&](Index at) {
              return problem_.weight(at) *
                     problem_.loss.squared_misfit(&scores_[at * outputs], problem_.labels[at],
                                                  &multipliers_[at * outputs]);
            });
  return std::sqrt(std::max(weights, samples) / constant_squares_);
}

}  // namespace longgrain::sgd
