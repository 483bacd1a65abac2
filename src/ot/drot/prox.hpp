#pragma once

#include "ot/types.hpp"

namespace longgrain::ot {

// The entries that a working set holds in one column, after the clamp at zero.
template <class T>
struct ProxColumn {
  Node column;
  Index size;
  Index stride;  // Entry k is at k * stride in all three arrays.
  const Node* rows;
  const T* steps;
  T* flows;
  double mass_unit;  // X = flow * mass_unit, out of a total mass of 1.
  double step_unit;  // rho = step * step_unit.
};

// A regulariser h, as the working-set step sees it. h must be a sum over columns, and must not grow
// when an entry is set to zero; then its prox may follow the clamp.
class Prox {
 public:
  Prox() = default;
  Prox(const Prox&) = delete;
  Prox(Prox&&) = delete;
  Prox& operator=(const Prox&) = delete;
  Prox& operator=(Prox&&) = delete;
  virtual ~Prox() = default;

  // Replaces X by argmin_Y h(Y) + sum_k (Y_k - X_k)^2 / (2 rho_k). Called from several threads.
  virtual void apply(const ProxColumn<float>& column) const = 0;
  virtual void apply(const ProxColumn<double>& column) const = 0;
};

}  // namespace longgrain::ot
