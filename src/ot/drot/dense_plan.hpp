#pragma once

#include <span>
#include <vector>

#include "base/buffer.hpp"
#include "ot/cost/dense_cost.hpp"

namespace longgrain::ot {

// The matrix half of dense DROT with no regulariser, in the precision of C and with no copy of it:
//
//   X+ = [X + rho (u 1' + 1 v' - C)]_+
template <class T>
class DensePlan {
 public:
  DensePlan(const DenseCost<T>& cost, Context& context);

  void add(std::span<const Arc> plan);
  void step(T rho, std::span<const double> u, std::span<const double> v);

  [[nodiscard]] std::span<const T> row_sums() const { return row_sums_; }
  [[nodiscard]] std::span<const T> column_sums() const {
    return std::span(column_sums_).first(cost_.columns);
  }
  // As DenseIterate::support.
  [[nodiscard]] std::vector<Arc> support(Index most) const;

 private:
  MatrixView<T> cost_;
  Context* context_;
  Kernels<T> kernels_;
  int parts_;
  Index stride_;
  Buffer<T> x_;
  bool reads_cost_ = true;
  std::vector<T> offsets_, scaled_u_, scaled_v_, row_sums_;
  std::vector<T> column_sums_;  // One array for each part.
};

}  // namespace longgrain::ot
