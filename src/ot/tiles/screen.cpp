#include "ot/tiles/screen.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "ot/points/distance.hpp"
#include "ot/tiles/centring.hpp"

namespace longgrain::ot::tiles {
namespace {

// Coordinates are scaled to at most 2^40, and those under 2^-40 become zero. No sum of products
// can then overflow, and no product is subnormal, which would be slow.
constexpr int kRange = 40;
constexpr double kSmallest = 0x1p-40;
constexpr double kFloatRounding = 0x1p-24;

double unit_for(const Cloud& cloud, std::span<const double> centre) {
  double largest = 0x1p-460;  // Keeps the product of two units normal.
  for (Index point = 0; point < cloud.size(); ++point) {
    const double* coordinates = cloud[point].data();
    for (Index c = 0; c < cloud.dimensions; ++c) {
      largest = std::max(largest, std::abs(coordinates[c] - centre[c]));
    }
  }
  return std::ldexp(1.0, std::ilogb(largest) + 1 - kRange);
}

// The term of a point z is |z'|^2 + 2 (centre - other) . z' + half the squared gap, less all that
// float64 can lose here, in the kernel and in `distance`.
Screen make_screen(const Cloud& cloud, std::span<const double> centre,
                   std::span<const double> other) {
  const auto dimensions = static_cast<double>(cloud.dimensions);
  const double roundings = (dimensions + 4) * kFloatRounding;
  const double error = std::sqrt(2 * roundings / (1 - roundings));
  const double float64_error = 8 * (dimensions + 8) * kEpsilon;
  const double underflow = 4 * dimensions * std::numeric_limits<double>::min();
  Screen screen{cloud.dimensions, unit_for(cloud, centre)};
  const double zeroed = screen.unit * std::sqrt(dimensions) * kSmallest / kFloatRounding;
  const double scale = 1 / screen.unit;
  const double squared_gap = distance(Norm::kSquared, centre, other.data());

  screen.points.resize(cloud.coordinates.size());
  for (Index point = 0; point < cloud.size(); ++point) {
    const double* coordinates = cloud[point].data();
    float* rounded = &screen.points[point * cloud.dimensions];
    double square = 0;
    double along_gap = 0;
    for (Index c = 0; c < cloud.dimensions; ++c) {
      const double centred = coordinates[c] - centre[c];
      square += centred * centred;
      along_gap += centred * (centre[c] - other[c]);
      rounded[c] = static_cast<float>(std::abs(centred * scale) < kSmallest ? 0 : centred * scale);
    }
    screen.terms.push_back(square + (2 * along_gap) + (squared_gap / 2) -
                           (float64_error * (square + squared_gap)) - underflow);
    screen.radii.push_back(error * (std::sqrt(square + underflow) + zeroed));
  }
  return screen;
}

}  // namespace

std::pair<Screen, Screen> make_screens(const CloudPair& clouds, Context& context) {
  const std::vector<double> x_centre = centre_of(clouds.x);
  const std::vector<double> y_centre = centre_of(clouds.y);
  std::pair<Screen, Screen> screens;
  context.for_both_sides(
      clouds.x.size(), clouds.y.size(),
      [&] { screens.first = make_screen(clouds.x, x_centre, y_centre); },
      [&] { screens.second = make_screen(clouds.y, y_centre, x_centre); });
  return screens;
}

}  // namespace longgrain::ot::tiles
