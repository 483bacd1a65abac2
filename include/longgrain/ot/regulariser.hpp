// The terms that h(X) may have in: minimise <C, X> + h(X). X is in the caller's masses.
#pragma once

#include <cstdint>
#include <span>
#include <variant>

#include "longgrain/base/matrix_view.hpp"

namespace longgrain::ot {

/// The term (weight / 2) sum X^2, which spreads the plan and keeps it sparse.
struct Quadratic {
  double weight = 0;
};

/// The term weight * sum |X_g|, which makes each column draw on few labels. The norm is Euclidean,
/// and g is the rows of one label within one column.
struct GroupLasso {
  double weight = 0;
  std::span<const std::int64_t> labels;  ///< One for each row: any numbers, in any order.
};

/// The term sum W X, for W >= 0. A single row, column or number is repeated.
struct WeightedL1 {
  MatrixView<double> weights;
};

/// The constraint X <= U. A single row, column or number is repeated.
struct Capacity {
  MatrixView<double> limits;
};

/// The term eps * KL(X | a b'), which makes the plan dense.
/// Here KL(X | Y) = sum X log(X / Y) - X + Y.
struct Entropic {
  double eps = 0;
};

/// A regulariser of your own: h(X) = sum_j h_j(column j of X). Each h_j must be convex, be finite
/// for X >= 0, be 0 at 0, and never grow when an entry is set to zero.
///
/// A call sees some entries of one column, and their rows in rising order. The other entries are
/// zero. Calls come from several threads at once.
class ColumnRegulariser {
 public:
  struct Entries {
    std::int64_t column = 0;
    std::span<const std::int32_t> rows;
  };

  ColumnRegulariser() = default;
  ColumnRegulariser(const ColumnRegulariser&) = default;
  ColumnRegulariser(ColumnRegulariser&&) = default;
  ColumnRegulariser& operator=(const ColumnRegulariser&) = default;
  ColumnRegulariser& operator=(ColumnRegulariser&&) = default;
  virtual ~ColumnRegulariser() = default;

  /// h_j(x)
  [[nodiscard]] virtual double value(Entries entries, std::span<const double> x) const = 0;

  /// Replaces x >= 0 by the y that minimises h_j(y) + |y - x|^2 / (2 step).
  virtual void prox(Entries entries, std::span<double> x, double step) const = 0;

  /// The supremum over x >= 0 of <z, x> - h_j(x), for z >= 0. It may be infinite. The proof of the
  /// gap rests on this never being too low.
  [[nodiscard]] virtual double conjugate(Entries entries, std::span<const double> z) const = 0;
};

/// One term of h. It only refers to its arrays, or to its object, which must outlive the solve.
using Regulariser =
    std::variant<Quadratic, GroupLasso, WeightedL1, Capacity, Entropic, const ColumnRegulariser*>;

/// Penalties in place of the marginal constraints: rows * KL(X 1 | a) + columns * KL(X' 1 | b). An
/// infinite weight keeps that side's constraint.
struct Unbalanced {
  double rows = 0;
  double columns = 0;
};

}  // namespace longgrain::ot
