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
  // The hinge's centres start at `multipliers`, if there are any.
  Smoothed(const Problem& problem, std::span<const double> multipliers, Context& context);

  [[nodiscard]] bool has_kinks() const { return hinged_ || problem_.penalty.l1 > 0; }

  // About the objective's curvature in a number of the point. It sets that number's units.
  [[nodiscard]] double scale(Index number) const { return scales_[number]; }

  // Minus the gradient of a sample's loss. `u` may be `z`.
  void multipliers(Index sample, const double* z, double* u) const {
    const double y = problem_.labels[sample];
    if (hinged_) {
      const double a = (y * sample_centres_[sample]) + (hinge_curvature_ * (1 - (y * *z)));
      *u = y * std::clamp(a, 0.0, 1.0);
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

  // From the losses' gradient, negated, and their Hessian's diagonal.
  void centre_weights(std::span<const double> point, std::span<const double> downhill);
  void rescale(std::span<const double> diagonal);

  // How much the function's minimum would rise if the centres moved.
  [[nodiscard]] double pending_rise(std::span<const double> point, std::span<const double> u) const;

  // Moves the centres. Where they settle slowly, it sharpens the kinks by the factor.
  void recentre(std::span<const double> point, std::span<const double> u, double sharpening);

 private:
  [[nodiscard]] double kink_curvature(Index number) const { return sharpness_ * scale(number); }
  [[nodiscard]] double subgradient(Index number, double w) const {
    const double l1 = problem_.penalty_at(number).l1;
    if (l1 == 0) return 0;
    return std::clamp(weight_centres_[number] + (kink_curvature(number) * w), -l1, l1);
  }
  [[nodiscard]] double sample_rise(std::span<const double> u) const;
  [[nodiscard]] double weight_rise(std::span<const double> point) const;
  [[nodiscard]] double typical_centre() const;

  const Problem& problem_;
  Context& context_;
  bool hinged_;
  double hinge_curvature_ = 1;
  double sharpness_ = 1;
  double latest_sample_rise_ = 0;
  double latest_weight_rise_ = 0;
  Vector scales_;
  Vector sample_centres_;
  Vector weight_centres_;
};

}  // namespace longgrain::sgd
