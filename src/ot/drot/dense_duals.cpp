#include "ot/drot/dense_duals.hpp"

#include <algorithm>
#include <functional>
#include <limits>
#include <numeric>
#include <utility>

namespace longgrain::ot {

template <class T>
DenseDuals<T>::DenseDuals(const Problem& problem)
    : problem_(problem), row_residual_(problem.rows()), column_residual_(problem.columns()) {}

template <class T>
void DenseDuals<T>::start(Potentials potentials, std::span<const Arc> plan) {
  potentials_ = std::move(potentials);
  std::ranges::transform(problem_.a, row_residual_.begin(), std::negate{});
  std::ranges::transform(problem_.b, column_residual_.begin(), std::negate{});
  for (const Arc& arc : plan) {
    row_residual_[arc.row] += arc.flow;
    column_residual_[arc.column] += arc.flow;
  }
}

template <class T>
void DenseDuals<T>::set_rho(double rho) {
  rho_ = static_cast<T>(
      std::clamp<double>(rho, std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
}

template <class T>
void DenseDuals<T>::step(std::span<const T> row_sums, std::span<const T> column_sums) {
  const auto m = static_cast<double>(count_with_mass(problem_.a));
  const auto n = static_cast<double>(count_with_mass(problem_.b));
  const double old_total = std::reduce(row_residual_.begin(), row_residual_.end());
  const double new_total = std::accumulate(row_sums.begin(), row_sums.end(), -1.0);
  const double shared = ((2 * new_total) - old_total) / (m + n);
  const auto step_side = [shared](std::span<double> potentials, std::span<double> residuals,
                                  std::span<const T> sums, std::span<const double> masses,
                                  double size) {
    for (std::size_t node = 0; node < masses.size(); ++node) {
      const double residual = sums[node] - masses[node];
      potentials[node] += size * (residuals[node] - (2 * residual) + shared);
      residuals[node] = residual;
    }
  };
  step_side(potentials_.u, row_residual_, row_sums, problem_.a, 1 / (rho_ * n));
  step_side(potentials_.v, column_residual_, column_sums, problem_.b, 1 / (rho_ * m));
}

template class DenseDuals<float>;
template class DenseDuals<double>;

}  // namespace longgrain::ot
