// The objective with its kinks rounded off, as the augmented Lagrangian method has it.
//
// The hinge is max over a in [0, 1] of a (1 - y z), and l1 |w| is max over |s| <= l1 of s w.
// Charging a and s for their distance from a centre makes both smooth. When the centres then move
// to the maximisers, and again, the minimum of the smooth function goes to the true one.
#pragma once

#include <algorithm>
#include <span>

#include "sgd/linear/problem.hpp"

namespace longgrain::sgd {

class Smoothed {
 public:
  // The centres start at `multipliers`, if there are any, and at 0 for the weights.
  Smoothed(const Problem& problem, std::span<const double> multipliers, Context& context);

  [[nodiscard]] bool has_kinks() const { return hinged_ || problem_.penalty.l1 > 0; }

  // About the objective's curvature in a number of the point. It sets that number's units.
  [[nodiscard]] double scale(Index number) const { return scales_[number]; }

  // Minus the gradient of a sample's loss. `u` may be `z`.
  void multipliers(Index sample, const double* z, double* u) const {
    const double y = problem_.labels[sample];
    if (hinged_) {
      *u = y * std::clamp((y * sample_centres_[sample]) + (sharpness_ * (1 - (y * *z))), 0.0, 1.0);
    } else {
      problem_.loss.multipliers(z, y, u);
    }
  }

  // Its second derivative in output k, where its multipliers are u.
  [[nodiscard]] double curvature(Index sample, const double* u, Index k) const;

  // Multiplies `change` by its Hessian, in place.
  void apply_hessian(Index sample, const double* u, double* change) const;

  [[nodiscard]] double penalty_slope(Index number, double w) const {
    return (problem_.penalty_at(number).l2 * w) + subgradient(number, w);
  }
  [[nodiscard]] double penalty_curvature(Index number, double w) const {
    return problem_.penalty_at(number).l2 + (in_kink(number, w) ? kink_curvature(number) : 0);
  }
  // Whether the weight would be 0 but for the rounding off.
  [[nodiscard]] bool in_kink(Index number, double w) const {
    return std::abs(subgradient(number, w)) < problem_.penalty_at(number).l1;
  }

  // How much the function's minimum would rise if the centres moved.
  [[nodiscard]] double pending_rise(std::span<const double> point, std::span<const double> u) const;

  // Moves the centres, and multiplies the sharpness of the rounded kinks.
  void recentre(std::span<const double> point, std::span<const double> u, double sharpening);

 private:
  [[nodiscard]] double kink_curvature(Index number) const {
    constexpr double kSofterAtFirst = 0.1;  // The scale is from the loss's greatest curvature.
    return kSofterAtFirst * sharpness_ * scale(number);
  }
  [[nodiscard]] double subgradient(Index number, double w) const {
    const double l1 = problem_.penalty_at(number).l1;
    if (l1 == 0) return 0;
    return std::clamp(weight_centres_[number] + (kink_curvature(number) * w), -l1, l1);
  }

  const Problem& problem_;
  Context& context_;
  bool hinged_;
  double sharpness_ = 1;
  Vector scales_;
  Vector sample_centres_;
  Vector weight_centres_;
};

}  // namespace longgrain::sgd
