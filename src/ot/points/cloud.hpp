#pragma once

#include <span>
#include <vector>

#include "ot/types.hpp"

namespace longgrain::ot {

// Points, one after another.
struct Cloud {
  Index dimensions = 0;
  std::vector<double> coordinates;

  [[nodiscard]] Index size() const { return std::ssize(coordinates) / dimensions; }
  [[nodiscard]] std::span<const double> operator[](Index point) const {
    return std::span(coordinates).subspan(point * dimensions, dimensions);
  }
  [[nodiscard]] Cloud subset(std::span<const Node> points) const;
};

// An order in which every aligned run of 2^k points is a compact box, by splitting along the widest
// axis. Points with no mass come last, in such an order of their own.
//
// Trees and coarser problems are then runs of consecutive points. Near points also get near
// numbers, which keeps the solvers' own arrays in cache.
std::vector<Node> spatial_order(const Cloud& cloud, std::span<const double> masses);

}  // namespace longgrain::ot
