#include "concord/penalty.hpp"

#include <cmath>

#include "base/text.hpp"

namespace longgrain::concord {

void Weights::check(Context& context, Index variables) const {
  if (!matrix_) return;
  const MatrixView<double>& matrix = *matrix_;
  if (matrix.rows != variables || matrix.columns != variables) {
    reject("the penalty matrix is ", matrix.rows, " x ", matrix.columns, ", but X has ", variables,
           " columns");
  }
  for (Index i = 0; i < variables; ++i) {
    context.monitor.poll();
    for (Index j = 0; j < variables; ++j) {
      const double weight = matrix(i, j);
      if (i != j && (std::isnan(weight) || weight < 0)) {
        reject("the penalty matrix has ", weight, " at [", i, ", ", j, "], but must be at least 0");
      }
      if (j >= i) continue;
      const double mirror = matrix(j, i);
      if (std::max(weight, mirror) > (1 + 1e-6) * std::min(weight, mirror)) {
        reject("the penalty matrix has ", mirror, " at [", j, ", ", i, "] and ", weight, " at [", i,
               ", ", j, "], but must be symmetric");
      }
    }
  }
}

double round_up(double penalty) {
  if (penalty < 1e-300) return penalty;
  const double places = 2 - std::floor(std::log10(penalty));
  const double power = std::pow(10, std::abs(places));  // Exact, as its reciprocal is not.
  return places > 0 ? std::ceil(penalty * power) / power : std::ceil(penalty / power) * power;
}

}  // namespace longgrain::concord
