#pragma once

#include <vector>

#include "base/resources.hpp"
#include "ot/types.hpp"

namespace longgrain::ot {

// The state of dense DROT (the matrix X and the potentials), wherever it lives. The solver loop
// sees nothing else, so a device needs only to implement this.
class DenseIterate {
 public:
  DenseIterate() = default;
  DenseIterate(const DenseIterate&) = delete;
  DenseIterate(DenseIterate&&) = delete;
  DenseIterate& operator=(const DenseIterate&) = delete;
  DenseIterate& operator=(DenseIterate&&) = delete;
  virtual ~DenseIterate() = default;

  // Sets X to `plan` and begins from these potentials.
  virtual void start(const Potentials& potentials, const std::vector<Arc>& plan, double rho) = 0;

  // Takes that many steps. Only after an even total may anything below be called, since odd steps
  // leave X - rho C in place of X.
  virtual void advance(Index steps) = 0;

  virtual void set_rho(double rho) = 0;
  [[nodiscard]] virtual Potentials potentials() const = 0;

  // The positive entries of X, without costs. If there are over `most`, it may give only the
  // larger ones.
  [[nodiscard]] virtual std::vector<Arc> support(Index most) const = 0;
};

inline void require_dense_memory(double bytes) {
  require_memory(bytes, "the dense plan of method 'drot-dense'",
                 "methods 'auto' and 'drot' keep the plan sparse");
}

}  // namespace longgrain::ot
