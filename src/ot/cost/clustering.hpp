#pragma once

#include <array>
#include <vector>

#include "ot/cost/cost_source.hpp"

namespace longgrain::ot {

constexpr int kSketchSize = 16;

// A row or column, described by a few numbers that are close when the whole rows are.
struct Sketch {
  std::array<float, kSketchSize> features;
  double mass;
  Node node;
};

// Cuts the sketches into `count` compact groups of equal size, by median splits.
//
// A random sample would be simpler, but its mass lies in the wrong places by chance, and that error
// spreads through the potentials at every scale. Groups keep the mass where it is.
Groups cluster(const std::vector<Sketch>& sketches, Index count);

}  // namespace longgrain::ot
