#include "ot/drot/dense_duals.hpp"

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

namespace longgrain::ot {

Residuals::Residuals(const Problem& problem, std::span<const Arc> plan)
    : rows(problem.rows()), columns(problem.columns()) {
  std::ranges::transform(problem.a, rows.begin(), std::negate{});
  std::ranges::transform(problem.b, columns.begin(), std::negate{});
  for (const Arc& arc : plan) {
    rows[arc.row] += arc.flow;
    columns[arc.column] += arc.flow;
  }
}

template <class T>
void DenseDuals<T>::start(Potentials potentials, std::span<const Arc> plan) {
  potentials_ = std::move(potentials);
  residuals_ = Residuals(problem_, plan);
}

template <class T>
void DenseDuals<T>::step(std::span<const T> row_sums, std::span<const T> column_sums) {
  const auto m = static_cast<double>(count_with_mass(problem_.a));
  const auto n = static_cast<double>(count_with_mass(problem_.b));
  const double old_total = std::reduce(residuals_.rows.begin(), residuals_.rows.end());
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
  step_side(potentials_.u, residuals_.rows, row_sums, problem_.a, 1 / (rho_ * n));
  step_side(potentials_.v, residuals_.columns, column_sums, problem_.b, 1 / (rho_ * m));
}

template class DenseDuals<float>;
template class DenseDuals<double>;

}  // namespace longgrain::ot
