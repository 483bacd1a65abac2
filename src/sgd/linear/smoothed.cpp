#include "sgd/linear/smoothed.hpp"

#include <cmath>
#include <utility>

namespace longgrain::sgd {

Smoothed::Smoothed(const Problem& problem, std::span<const double> multipliers, Context& context)
    : problem_(problem),
      context_(context),
      hinged_(!problem.loss.smooth()),
      scales_(problem.point_size()),
      sample_centres_(hinged_ ? problem.samples() : 0),
      weight_centres_(problem.penalty.l1 > 0 ? problem.point_size() : 0) {
  if (!hinged_) return;
  copy(context, multipliers, sample_centres_);
  hinge_curvature_ = typical_centre();
}

// With a weak penalty and few errors, all the multipliers are far below 1.
double Smoothed::typical_centre() const {
  const auto moment = [&](auto power) {
    return sum_over(context_, sample_centres_.size(), 1, [&](Index at) {
      return problem_.weight(at) * power(std::abs(sample_centres_[at]));
    });
  };
  const double ratio = moment([](double a) { return a * a; }) / moment([](double a) { return a; });
  return std::isnormal(ratio) ? ratio : 1;
}

void Smoothed::centre_weights(std::span<const double> point, std::span<const double> downhill) {
  const double l1 = problem_.penalty.l1;
  for_each_index(context_, weight_centres_.size(), 2, [&](Index at) {
    weight_centres_[at] =
        point[at] == 0 ? std::clamp(downhill[at], -l1, l1) : std::copysign(l1, point[at]);
  });
}

void Smoothed::rescale(std::span<const double> diagonal) {
  // A weight with no curvature now may soon have some, as its feature's share of all suggests.
  const Index outputs = problem_.outputs();
  const auto squares = [&](Index at) { return problem_.squares(at / outputs); };
  const double mean =
      sum_over(context_, problem_.point_size(), 2,
               [&](Index at) { return squares(at) > 0 ? diagonal[at] / squares(at) : 0; }) /
      static_cast<double>(problem_.point_size());
  const double least = 0.1 * (std::isnormal(mean) ? mean : hinge_curvature_);
  for_each_index(context_, problem_.point_size(), 2, [&](Index at) {
    const double scale = diagonal[at] + (least * squares(at)) + problem_.penalty_at(at).l2;
    scales_[at] = scale > 1e-280 ? scale : 1;
  });
}

double Smoothed::curvature(Index sample, const double* u, Index k) const {
  const double y = problem_.labels[sample];
  const Loss kind = problem_.loss.kind;
  if (kind == Loss::kSquared) return 1;
  if (kind == Loss::kSquaredHinge) return *u != 0 ? 2 : 0;
  if (kind == Loss::kHinge) return *u != 0 && *u != y ? hinge_curvature_ : 0;
  const double miss = std::abs(u[k]);  // A probability, or 1 less it.
  return miss * (1 - miss);
}

void Smoothed::apply_hessian(Index sample, const double* u, double* change) const {
  if (problem_.outputs() == 1) {
    *change *= curvature(sample, u, 0);
    return;
  }
  const double y = problem_.labels[sample];
  double mean = 0;
  for (Index k = 0; k < problem_.outputs(); ++k) {
    mean += LossFunction::probability(u, y, k) * change[k];
  }
  for (Index k = 0; k < problem_.outputs(); ++k) {
    change[k] = LossFunction::probability(u, y, k) * (change[k] - mean);
  }
}

double Smoothed::sample_rise(std::span<const double> u) const {
  return sum_over(context_, sample_centres_.size(), 1, [&](Index at) {
    const double move = u[at] - sample_centres_[at];
    return problem_.weight(at) * move * move / (2 * hinge_curvature_);
  });
}

double Smoothed::weight_rise(std::span<const double> point) const {
  return sum_over(context_, weight_centres_.size(), 3, [&](Index at) {
    const double move = subgradient(at, point[at]) - weight_centres_[at];
    return move * move / (2 * kink_curvature(at));
  });
}

double Smoothed::pending_rise(std::span<const double> point, std::span<const double> u) const {
  return sample_rise(u) + weight_rise(point);
}

void Smoothed::recentre(std::span<const double> point, std::span<const double> u,
                        double sharpening) {
  constexpr double kSharpest = 1e6;  // Beyond it, rounding in the scores would move the centres.
  const double samples = sample_rise(u);
  const double weights = weight_rise(point);
  // Sharp kinks make the inner problem hard, so they are only for the side that lags.
  const auto factor = [&](double rise, double& latest, double other) {
    const bool lags = rise > 0.03 * std::exchange(latest, rise) && rise > 0.1 * other;
    return lags ? sharpening : 1;
  };
  for_each_index(context_, weight_centres_.size(), 2,
                 [&](Index at) { weight_centres_[at] = subgradient(at, point[at]); });
  sharpness_ = std::min(sharpness_ * factor(weights, latest_weight_rise_, samples), kSharpest);
  if (!hinged_) return;
  copy(context_, u, sample_centres_);
  hinge_curvature_ = std::min(hinge_curvature_ * factor(samples, latest_sample_rise_, weights),
                              kSharpest * typical_centre());
}

}  // namespace longgrain::sgd
