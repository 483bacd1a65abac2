#pragma once

#include <span>
#include <vector>

#include "ot/points/cloud.hpp"

namespace longgrain::ot {

// Every combination of some positions on each axis, numbered in C order. With one axis, it is any
// sorted points on a line.
struct Lattice {
  std::vector<std::vector<double>> axes;  // No position is less than the one before it.

  // Whole-number positions from 0.
  static Lattice regular(std::span<const Index> shape);

  [[nodiscard]] Index dimensions() const { return std::ssize(axes); }
  [[nodiscard]] Index length(Index axis) const { return std::ssize(axes[axis]); }
  [[nodiscard]] Index size() const { return stride(-1); }

  // How far apart the numbers of two neighbours along the axis are.
  [[nodiscard]] Index stride(Index axis) const;

  [[nodiscard]] Cloud cells() const;
};

}  // namespace longgrain::ot
