#pragma once

#include <optional>

namespace longgrain::ot {

// How the solver's problem lies in the caller's.
struct Framing {
  // NOLINTNEXTLINE(*-explicit-*): most problems are only transposed, or not
  Framing(bool is_transposed, std::optional<double> moved = {})
      : transposed(is_transposed), mass(moved) {}

  bool transposed;
  std::optional<double> mass;  // If set, the last row and column are the border of a BorderedCost.
};

}  // namespace longgrain::ot
