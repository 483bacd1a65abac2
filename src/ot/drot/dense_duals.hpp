#pragma once

#include <span>
#include <vector>

#include "ot/problem.hpp"

namespace longgrain::ot {

// The vector half of dense DROT (Mai, Lindbäck and Johansson, ICLR 2022), always in float64:
//
//   r+ = X+ 1 - a      s+ = X+' 1 - b      t = (2 sum(r+) - sum(r)) / (m + n)
//   u += (r - 2 r+ + t) / (rho n)          v += (s - 2 s+ + t) / (rho m)
template <class T>
class DenseDuals {
 public:
  explicit DenseDuals(const Problem& problem);

  void start(Potentials potentials, std::span<const Arc> plan);
  void step(std::span<const T> row_sums, std::span<const T> column_sums);
  [[nodiscard]] const Potentials& potentials() const { return potentials_; }

  // The kernels multiply by rho in T, and the potentials must be scaled by the very same number.
  void set_rho(double rho);
  [[nodiscard]] T rho() const { return static_cast<T>(rho_); }

 private:
  Problem problem_;
  double rho_ = 0;
  Potentials potentials_;
  std::vector<double> row_residual_;     // r
  std::vector<double> column_residual_;  // s
};

}  // namespace longgrain::ot
