// The losses, as functions of a sample's scores z. A sample's multiplier u is minus the loss's
// gradient at the optimum, where l2 W + l1 sign(W) = sum_i weight_i x_i u_i'.
#pragma once

#include <algorithm>
#include <cmath>

#include "base/index.hpp"
#include "longgrain/sgd/linear.hpp"

namespace longgrain::sgd {

inline double sigmoid(double t) { return 1 / (1 + std::exp(-t)); }

struct LossFunction {
  Loss kind;
  Index outputs;

  [[nodiscard]] bool smooth() const { return kind != Loss::kHinge; }
  // Whether a sample that is well classified has a multiplier of exactly 0.
  [[nodiscard]] bool has_flat_part() const {
    return kind == Loss::kHinge || kind == Loss::kSquaredHinge;
  }

  // The most that the second derivative can be. The hinge has no such bound, and gives its scale.
  [[nodiscard]] double curvature() const;

  [[nodiscard]] double value(const double* z, double y) const;

  // Minus a subgradient. `u` may be `z`.
  void multipliers(const double* z, double y, double* u) const {
    switch (kind) {
      case Loss::kLogistic:
        *u = y * sigmoid(-y * *z);
        break;
      case Loss::kHinge:
        *u = y * *z < 1 ? y : 0;
        break;
      case Loss::kSquaredHinge:
        *u = 2 * y * std::max(0.0, 1 - (y * *z));
        break;
      case Loss::kSquared:
        *u = y - *z;
        break;
      case Loss::kMultinomial:
        softmax_multipliers(z, y, u);
        break;
    }
  }

  // The nearest that a loss with one output allows.
  [[nodiscard]] double nearest_multiplier(double u, double y) const {
    if (kind == Loss::kSquared) return u;
    return y * (kind == Loss::kSquaredHinge ? std::max(y * u, 0.0) : std::clamp(y * u, 0.0, 1.0));
  }

  // The sample's share of the duality gap at the multipliers `scale` u, for a scale from 0 to 1:
  // loss(z) + conjugate(-scale u) + scale u'z. It is at least 0, and 0 if they fit z.
  [[nodiscard]] double gap(const double* z, double y, const double* u, double scale) const;

  // The squared distance from `u` to the multipliers that fit z.
  [[nodiscard]] double squared_misfit(const double* z, double y, const double* u) const;

  // With the multinomial loss u = e_y - p, for probabilities p.
  static double probability(const double* u, double y, Index k) {
    return (k == static_cast<Index>(y) ? 1 : 0) - u[k];
  }

 private:
  void softmax_multipliers(const double* z, double y, double* u) const;
};

// l2 w^2 / 2 + l1 |w|, for one weight.
struct Penalty {
  double l2 = 0;
  double l1 = 0;

  [[nodiscard]] bool none() const { return l2 == 0 && l1 == 0; }
  [[nodiscard]] double value(double w) const { return (l2 * w * w / 2) + (l1 * std::abs(w)); }
};

inline double soft_threshold(double value, double threshold) {
  return value - std::min(std::max(value, -threshold), threshold);
}

}  // namespace longgrain::sgd
