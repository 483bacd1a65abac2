#pragma once

#include <optional>

#include "base/context.hpp"
#include "longgrain/concord/solve.hpp"

namespace longgrain::concord {

// What multiplies l1 for each pair of variables.
class Weights {
 public:
  explicit Weights(std::optional<MatrixView<double>> matrix) : matrix_(matrix) {}

  void check(Context& context, Index variables) const;

  [[nodiscard]] bool are_uniform() const { return !matrix_; }
  // One triangle is read, so that W stays symmetric to the bit.
  [[nodiscard]] double operator()(Index i, Index j) const {
    return matrix_ ? (*matrix_)(std::min(i, j), std::max(i, j)) : 1;
  }

 private:
  std::optional<MatrixView<double>> matrix_;
};

// The least number of three digits that is no less than `penalty`. Penalties that we choose are
// such numbers, so that they can be typed again, and do not depend on rounding.
double round_up(double penalty);

}  // namespace longgrain::concord
