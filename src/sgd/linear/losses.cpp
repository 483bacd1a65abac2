#include "sgd/linear/losses.hpp"

namespace longgrain::sgd {
namespace {

double softplus(double t) { return std::max(t, 0.0) + std::log1p(std::exp(-std::abs(t))); }

// One outcome's share of the Kullback-Leibler divergence of p from exp(log_q).
double divergence(double p, double log_q) { return p > 0 ? p * (std::log(p) - log_q) : 0; }

// log sum_k exp(z_k) - z_y, which stays accurate as it nears 0.
double cross_entropy(const double* z, Index outputs, Index y) {
  const Index top = std::max_element(z, z + outputs) - z;
  double rest = 0;
  for (Index k = 0; k < outputs; ++k) rest += k == top ? 0 : std::exp(z[k] - z[top]);
  return (z[top] - z[y]) + std::log1p(rest);
}

}  // namespace

double LossFunction::curvature() const {
  if (kind == Loss::kLogistic) return 0.25;
  if (kind == Loss::kMultinomial) return 0.5;
  return kind == Loss::kSquaredHinge ? 2 : 1;
}

double LossFunction::value(const double* z, double y) const {
  if (kind == Loss::kLogistic) return softplus(-y * *z);
  if (kind == Loss::kMultinomial) return cross_entropy(z, outputs, static_cast<Index>(y));
  if (kind == Loss::kSquared) return (*z - y) * (*z - y) / 2;
  const double shortfall = std::max(1 - (y * *z), 0.0);  // In this order a NaN stays one.
  return kind == Loss::kHinge ? shortfall : shortfall * shortfall;
}

void LossFunction::softmax_multipliers(const double* z, double y, double* u) const {
  const auto label = static_cast<Index>(y);
  const double top = *std::max_element(z, z + outputs);
  double others = 0;
  for (Index k = 0; k < outputs; ++k) {
    u[k] = std::exp(z[k] - top);
    others += k == label ? 0 : u[k];
  }
  const double scale = 1 / (others + u[label]);
  for (Index k = 0; k < outputs; ++k) u[k] *= -scale;
  u[label] = others * scale;
}

double LossFunction::squared_misfit(const double* z, double y, const double* u) const {
  if (kind != Loss::kMultinomial) {
    double fitting = 0;
    multipliers(z, y, &fitting);
    return (*u - fitting) * (*u - fitting);
  }
  const auto label = static_cast<Index>(y);
  const double loss = cross_entropy(z, outputs, label);
  double sum = 0;
  for (Index k = 0; k < outputs; ++k) {
    const double misfit = probability(u, y, k) - std::exp(z[k] - z[label] - loss);
    sum += misfit * misfit;
  }
  return sum;
}

double LossFunction::gap(const double* z, double y, const double* u, double scale) const {
  if (kind == Loss::kSquared) {
    const double mismatch = y - *z - (scale * *u);
    return mismatch * mismatch / 2;
  }
  if (kind == Loss::kMultinomial) {
    const auto label = static_cast<Index>(y);
    const double loss = cross_entropy(z, outputs, label);
    double sum = 0;
    for (Index k = 0; k < outputs; ++k) {
      sum += divergence((k == label ? 1 : 0) - (scale * u[k]), z[k] - z[label] - loss);
    }
    return std::max(sum, 0.0);
  }
  const double a = scale * y * *u;
  const double margin = y * *z;
  if (kind == Loss::kLogistic) {
    const double loss = softplus(-margin);
    return std::max(divergence(a, -margin - loss) + divergence(1 - a, -loss), 0.0);
  }
  if (kind == Loss::kHinge) return margin < 1 ? (1 - a) * (1 - margin) : a * (margin - 1);
  const double mismatch = std::max(1 - margin, 0.0) - (a / 2);
  return (mismatch * mismatch) + (a * std::max(margin - 1, 0.0));
}

}  // namespace longgrain::sgd
