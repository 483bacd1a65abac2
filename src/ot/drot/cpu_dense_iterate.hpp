#pragma once

#include <vector>

#include "base/buffer.hpp"
#include "ot/cost/dense_cost.hpp"
#include "ot/drot/dense_iterate.hpp"
#include "ot/problem.hpp"

namespace longgrain::ot {

// Dense DROT in the precision of C (Mai, Lindbäck and Johansson, ICLR 2022):
//
//   X+ = [X + rho (u 1' + 1 v' - C)]_+
//   r+ = X+ 1 - a      s+ = X+' 1 - b      t = (2 sum(r+) - sum(r)) / (m + n)
//   u += (r - 2 r+ + t) / (rho n)          v += (s - 2 s+ + t) / (rho m)
//
// The first line and the sums are one pass of the kernel. The vectors stay in float64.
template <class T>
class CpuDenseIterate final : public DenseIterate {
 public:
  CpuDenseIterate(const DenseCost<T>& cost, const Problem& problem, Context& context);

  void start(const Potentials& potentials, const std::vector<Arc>& plan, double rho) override;
  void advance(Index steps) override;
  void set_rho(double rho) override;
  [[nodiscard]] Potentials potentials() const override { return potentials_; }
  [[nodiscard]] std::vector<Arc> support(Index most) const override;

 private:
  void step_matrix();
  void step_potentials();

  MatrixView<T> cost_;
  Problem problem_;
  Context* context_;
  Kernels<T> kernels_;
  int parts_;
  Index stride_;
  Buffer<T> x_;
  bool reads_cost_ = true;
  double rho_ = 0;
  Potentials potentials_;
  std::vector<double> row_residual_;     // r
  std::vector<double> column_residual_;  // s
  std::vector<T> offsets_, scaled_u_, scaled_v_, row_sums_;
  std::vector<T> column_sums_;  // One array for each part.
};

}  // namespace longgrain::ot
