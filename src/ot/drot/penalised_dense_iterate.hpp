#pragma once

#include <vector>

#include "base/buffer.hpp"
#include "ot/drot/dense_duals.hpp"
#include "ot/drot/dense_iterate.hpp"
#include "ot/kernels/kernels.hpp"
#include "ot/penalty/penalty.hpp"

namespace longgrain::ot {

// Dense DROT with a prox (Lindbäck, Wang and Johansson, NeurIPS 2023):
//
//   X+ = prox([X + rho (u 1' + 1 v' - C)]_+)
//
// It keeps its own copy of the reduced costs at the start, by column and in the penalty's order.
// A group is then one run of memory, and a step moves 3 words per entry, or 4 with capacities.
template <class T>
class PenalisedDenseIterate final : public DenseIterate {
 public:
  PenalisedDenseIterate(const Problem& problem, const Penalty& penalty, Context& context);

  void start(const Potentials& potentials, const std::vector<Arc>& plan, double rho) override;
  void advance(Index steps) override;
  void set_rho(double rho) override { duals_.set_rho(rho); }
  [[nodiscard]] Potentials potentials() const override { return duals_.potentials(); }
  [[nodiscard]] std::vector<Arc> support(Index most) const override;

 private:
  void copy_costs(Range columns);
  void step_matrix();
  T step_column(Node j, T* row_sums, std::vector<double>& scratch);

  Problem problem_;
  const Penalty* penalty_;
  Context* context_;
  Kernels<T> kernels_;
  int parts_;
  Index height_;
  std::vector<Index> group_end_;
  Buffer<T> x_, cost_, capacity_;
  Potentials origin_;  // What the reduced costs were taken against.
  DenseDuals<T> duals_;
  std::vector<T> scaled_u_, row_sums_, column_sums_;
  std::vector<T> ordered_sums_;  // One array for each part.
};

}  // namespace longgrain::ot
