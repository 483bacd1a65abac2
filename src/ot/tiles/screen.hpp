// Lower bounds on squared distances from float32 products. With each cloud about its own centre,
// x = cx + x' and y = cy + y', and with the gap g = cx - cy between the centres,
//
//   |x - y|^2 = |g|^2 + (|x'|^2 + 2 g . x') + (|y'|^2 - 2 g . y') - 2 x' . y'
//
// Only the last term is taken in float32, so clouds that lie far apart lose no digits to it. Its
// error is at most a multiple of |x'| |y'| in whatever order the BLAS adds, so an outlier blurs
// only its own pairs.
#pragma once

#include <span>
#include <utility>
#include <vector>

#include "base/context.hpp"
#include "ot/points/cloud_pair.hpp"

namespace longgrain::ot::tiles {

// One cloud's part in this bound, where p and q are the rounded points:
//
//   |x - y|^2 >= term_x + term_y - radius_x radius_y - 2 unit_x unit_y p . q
struct Screen {
  Index dimensions = 0;
  double unit = 0;  // A power of two.
  std::vector<float> points;
  std::vector<double> terms;
  std::vector<double> radii;

  [[nodiscard]] bool empty() const { return terms.empty(); }
  [[nodiscard]] std::span<const float> operator[](Index point) const {
    return std::span(points).subspan(point * dimensions, dimensions);
  }
};

// Those of x and of y.
std::pair<Screen, Screen> make_screens(const CloudPair& clouds, Context& context);

}  // namespace longgrain::ot::tiles
