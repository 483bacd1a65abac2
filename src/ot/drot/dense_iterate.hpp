#pragma once

#include <algorithm>
#include <limits>
#include <optional>
#include <string_view>
#include <vector>

#include "base/resources.hpp"
#include "ot/types.hpp"

namespace longgrain::ot {

// What an iterate can tell about itself while X stays where it is. None of it is a proof.
struct Reading {
  double value = 0;  // <C, X> + h(X), with C reduced against the potentials of the start
  double gap = 0;    // About what the gap would be, were X feasible
  double error = 0;  // |X 1 - a|_1 + |X' 1 - b|_1
  double moved = 0;  // About the distance of X from where it was at the last reading
};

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

  // For an iterate whose support is dear to fetch. The loop then fetches it only for a proof.
  [[nodiscard]] virtual std::optional<Reading> read() { return std::nullopt; }

  // About how many entries it steps in some milliseconds.
  [[nodiscard]] virtual Index entries_between_polls() const { return Index{1} << 23; }
};

constexpr std::string_view kDensePlanName = "the dense plan of method 'drot-dense'";
constexpr std::string_view kDensePlanWayOut = "methods 'auto' and 'drot' keep the plan sparse";

inline void require_dense_memory(double bytes) {
  require_memory(bytes, kDensePlanName, kDensePlanWayOut);
}

// Too large a value becomes +infinity, and too small a one the lowest number.
template <class T>
T narrowed(double value) {
  constexpr double kLargest = std::numeric_limits<T>::max();
  return value > kLargest ? std::numeric_limits<T>::infinity()
                          : static_cast<T>(std::max(value, -kLargest));
}

}  // namespace longgrain::ot
