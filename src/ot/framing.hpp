#pragma once

#include <optional>

namespace longgrain::ot {

// How the solver's problem lies in the caller's.
struct Framing {
  bool transposed = false;
  std::optional<double> mass;  // If set, the last row and column are the border of a BorderedCost.
};

}  // namespace longgrain::ot
