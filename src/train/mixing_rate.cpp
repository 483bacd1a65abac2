// With P the product of a period, the Lanczos method finds the largest eigenvalue of P'P among
// vectors of mean zero. A step costs one pass over the topology's tables.
#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <ranges>
#include <utility>

#include "base/scramble.hpp"
#include "train/tables.hpp"

namespace longgrain::train {
namespace {

using Vector = std::vector<double>;

double dot(const Vector& left, const Vector& right) {
  return std::inner_product(left.begin(), left.end(), right.begin(), 0.0);
}

// Removes the mean, scales to length 1, and returns the length that there was in between.
double normalise(Vector& vector) {
  const double mean =
      std::accumulate(vector.begin(), vector.end(), 0.0) / static_cast<double>(vector.size());
  for (double& value : vector) value -= mean;
  const double length = std::sqrt(dot(vector, vector));
  if (length > 0) {
    for (double& value : vector) value /= length;
  }
  return length;
}

// Of a tridiagonal matrix whose eigenvalues lie in [0, 1]. beside[k] joins rows k - 1 and k.
double largest_eigenvalue(const Vector& diagonal, const Vector& beside) {
  double low = 0;
  double high = 1;
  for (int halving = 0; halving < 100; ++halving) {
    const double shift = (low + high) / 2;
    double pivot = 1;  // All are positive exactly if the shift is above every eigenvalue.
    for (Index k = 0; k < std::ssize(diagonal) && pivot > 0; ++k) {
      pivot = shift - diagonal[k] - (beside[k] * beside[k] / pivot);
    }
    (pivot > 0 ? high : low) = shift;
  }
  return low;
}

double squared_norm_of_period(const Topology::Tables& tables) {
  constexpr double kRounding = 1e-14;
  constexpr int kCheckEvery = 8;
  Vector current(tables.workers);
  for (int rank = 0; rank < tables.workers; ++rank) current[rank] = scrambled_fraction(rank);
  normalise(current);
  Vector previous(tables.workers);
  Vector diagonal;
  Vector beside{0};
  double estimate = -1;
  for (int iteration = 1; iteration <= 2 * tables.workers; ++iteration) {
    Vector next = current;
    for (const Phase& phase : tables.phases) phase.mix(next);
    diagonal.push_back(dot(next, next));
    for (const Phase& phase : std::views::reverse(tables.phases)) phase.mix_transposed(next);
    for (int rank = 0; rank < tables.workers; ++rank) {
      next[rank] -= (diagonal.back() * current[rank]) + (beside.back() * previous[rank]);
    }
    beside.push_back(normalise(next));
    if (beside.back() < kRounding) break;
    previous = std::exchange(current, std::move(next));
    if (iteration % kCheckEvery == 0) {
      const double before = std::exchange(estimate, largest_eigenvalue(diagonal, beside));
      if (estimate - before < 1e-11 * estimate) break;
    }
  }
  const double largest = largest_eigenvalue(diagonal, beside);
  return largest < kRounding * kRounding ? 0 : largest;
}

}  // namespace

double Topology::mixing_rate() const {
  const int count = workers();
  if (kind() == TopologyKind::kRing && count > 4) {
    // Lanczos would need about as many iterations as there are workers.
    return std::sqrt(std::cos((count % 2 == 0 ? 2 : 1) * std::numbers::pi / count));
  }
  return std::pow(squared_norm_of_period(*tables_), 0.5 / period());
}

}  // namespace longgrain::train
