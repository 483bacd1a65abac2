#pragma once

#include <algorithm>
#include <limits>
#include <span>
#include <vector>

#include "ot/problem.hpp"

namespace longgrain::ot {

// r = X 1 - a and s = X' 1 - b
struct Residuals {
  Residuals() = default;
  Residuals(const Problem& problem, std::span<const Arc> plan);

  std::vector<double> rows;
  std::vector<double> columns;
};

// The kernels multiply by rho in T, and the potentials must be scaled by the very same number.
template <class T>
T rho_in(double rho) {
  return static_cast<T>(
      std::clamp<double>(rho, std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
}

// The vector half of dense DROT (Mai, Lindbäck and Johansson, ICLR 2022), always in float64:
//
//   r+ = X+ 1 - a      s+ = X+' 1 - b      t = (2 sum(r+) - sum(r)) / (m + n)
//   u += (r - 2 r+ + t) / (rho n)          v += (s - 2 s+ + t) / (rho m)
template <class T>
class DenseDuals {
 public:
  explicit DenseDuals(const Problem& problem) : problem_(problem) {}

  void start(Potentials potentials, std::span<const Arc> plan);
  void step(std::span<const T> row_sums, std::span<const T> column_sums);
  [[nodiscard]] const Potentials& potentials() const { return potentials_; }

  void set_rho(double rho) { rho_ = rho_in<T>(rho); }
  [[nodiscard]] T rho() const { return static_cast<T>(rho_); }

 private:
  Problem problem_;
  double rho_ = 0;
  Potentials potentials_;
  Residuals residuals_;
};

}  // namespace longgrain::ot
