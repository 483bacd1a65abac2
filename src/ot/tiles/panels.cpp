#include "ot/tiles/panels.hpp"

namespace longgrain::ot::tiles {

void Panels::assign(const Cloud& cloud, std::span<const Node> members) {
  dimensions_ = cloud.dimensions;
  coordinates_.assign(ceil_div(std::ssize(members), kPanel) * kPanel * dimensions_, 0);
  for (Index k = 0; k < std::ssize(members); ++k) {
    const std::span<const double> point = cloud[members[k]];
    double* member = &coordinates_[(k / kPanel * kPanel * dimensions_) + (k % kPanel)];
    for (Index c = 0; c < dimensions_; ++c) member[c * kPanel] = point[c];
  }
}

void Panels::distances(std::span<const double* const> points, Range members, double* tile,
                       Index stride) const {
  kernels_.direct({norm_, dimensions_, points.data(), std::ssize(points), coordinates_.data(),
                   members.begin, members.end, tile, stride});
}

}  // namespace longgrain::ot::tiles
