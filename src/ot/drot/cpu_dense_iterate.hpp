#pragma once

#include <vector>

#include "base/buffer.hpp"
#include "ot/cost/dense_cost.hpp"
#include "ot/drot/dense_duals.hpp"
#include "ot/drot/dense_iterate.hpp"
#include "ot/problem.hpp"

namespace longgrain::ot {

// Dense DROT with no regulariser, in the precision of C and with no copy of it:
//
//   X+ = [X + rho (u 1' + 1 v' - C)]_+
template <class T>
class CpuDenseIterate final : public DenseIterate {
 public:
  CpuDenseIterate(const DenseCost<T>& cost, const Problem& problem, Context& context);

  void start(const Potentials& potentials, const std::vector<Arc>& plan, double rho) override;
  void advance(Index steps) override;
  void set_rho(double rho) override { duals_.set_rho(rho); }
  [[nodiscard]] Potentials potentials() const override { return duals_.potentials(); }
  [[nodiscard]] std::vector<Arc> support(Index most) const override;

 private:
  void step_matrix();

  MatrixView<T> cost_;
  Context* context_;
  Kernels<T> kernels_;
  int parts_;
  Index stride_;
  Buffer<T> x_;
  bool reads_cost_ = true;
  DenseDuals<T> duals_;
  std::vector<T> offsets_, scaled_u_, scaled_v_, row_sums_;
  std::vector<T> column_sums_;  // One array for each part.
};

}  // namespace longgrain::ot
