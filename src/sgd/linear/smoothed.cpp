#include "sgd/linear/smoothed.hpp"

#include <cmath>

namespace longgrain::sgd {

Smoothed::Smoothed(const Problem& problem, std::span<const double> multipliers, Context& context)
    : problem_(problem),
      context_(context),
      hinged_(!problem.loss.smooth()),
      scales_(problem.point_size()),
      sample_centres_(hinged_ ? problem.samples() : 0),
      weight_centres_(problem.penalty.l1 > 0 ? problem.point_size() : 0) {
  if (hinged_) copy(context, multipliers, sample_centres_);
  for_each_index(context, problem.point_size(), 2, [&](Index at) {
    const double scale = (problem.loss.curvature() * problem.squares(at / problem.outputs())) +
                         problem.penalty_at(at).l2;
    scales_[at] = scale > 1e-280 ? scale : 1;
  });
}

double Smoothed::curvature(Index sample, const double* u, Index k) const {
  const double y = problem_.labels[sample];
  const Loss kind = problem_.loss.kind;
  if (kind == Loss::kSquared) return 1;
  if (kind == Loss::kSquaredHinge) return *u != 0 ? 2 : 0;
  if (kind == Loss::kHinge) return *u != 0 && *u != y ? sharpness_ : 0;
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

double Smoothed::pending_rise(std::span<const double> point, std::span<const double> u) const {
  const double samples = sum_over(context_, sample_centres_.size(), 1, [&](Index at) {
    const double move = u[at] - sample_centres_[at];
    return problem_.weight(at) * move * move;
  });
  const double weights = sum_over(context_, weight_centres_.size(), 3, [&](Index at) {
    const double move = subgradient(at, point[at]) - weight_centres_[at];
    return move * move / kink_curvature(at);
  });
  return ((samples / sharpness_) + weights) / 2;
}

void Smoothed::recentre(std::span<const double> point, std::span<const double> u,
                        double sharpening) {
  constexpr double kSharpest = 1e6;  // Beyond it, rounding in the scores would move the centres.
  if (hinged_) copy(context_, u, sample_centres_);
  for_each_index(context_, weight_centres_.size(), 2,
                 [&](Index at) { weight_centres_[at] = subgradient(at, point[at]); });
  sharpness_ = std::min(sharpness_ * sharpening, kSharpest);
}

}  // namespace longgrain::sgd
