// Lists of rows or columns.
#pragma once

#include <algorithm>
#include <numeric>
#include <span>
#include <vector>

#include "base/scramble.hpp"
#include "ot/types.hpp"

namespace longgrain::ot {

inline std::vector<Node> nodes_in(Range range) {
  std::vector<Node> nodes(range.size());
  std::iota(nodes.begin(), nodes.end(), static_cast<Node>(range.begin));
  return nodes;
}

inline Index count_with_mass(std::span<const double> masses) {
  return std::ranges::count_if(masses, [](double mass) { return mass > 0; });
}

inline std::vector<Node> nodes_with_mass(std::span<const double> masses) {
  std::vector<Node> nodes;
  for (Node node = 0; node < std::ssize(masses); ++node) {
    if (masses[node] > 0) nodes.push_back(node);
  }
  return nodes;
}

// At most `count` of those, the same ones each time.
inline std::vector<Node> sample_with_mass(std::span<const double> masses, Index count) {
  std::vector<Node> nodes = nodes_with_mass(masses);
  scramble_order(nodes, 0);
  nodes.resize(std::min(std::ssize(nodes), count));
  return nodes;
}

}  // namespace longgrain::ot
