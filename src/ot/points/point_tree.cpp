#include "ot/points/point_tree.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

namespace longgrain::ot {
namespace {

constexpr int kMostSloped = 8;  // Dimensions. In more, boxes prune nothing whatever their ceiling.

// The least-squares slope of p over some points, whose coordinates come in units of the
// box's longest half-width.
template <int Dimensions>
class SlopeFit {
 public:
  using Point = std::array<double, Dimensions>;

  void add(const Point& point, double p) {
    count_ += 1;
    p_sum_ += p;
    for (int r = 0; r < Dimensions; ++r) {
      sum_[r] += point[r];
      with_p_[r] += point[r] * p;
      for (int c = 0; c < Dimensions; ++c) products_[r][c] += point[r] * point[c];
    }
  }

  // By conjugate gradients on the normal equations, which give a direction with no spread no slope.
  // Points on a slanting line need that: only a slope along the line bounds their box tightly.
  Point solve() && {
    double largest = 0;
    for (int r = 0; r < Dimensions; ++r) {
      with_p_[r] -= sum_[r] * p_sum_ / count_;
      for (int c = 0; c < Dimensions; ++c) products_[r][c] -= sum_[r] * sum_[c] / count_;
      largest = std::max(largest, std::abs(with_p_[r]));
    }
    Point slope{};
    if (largest == 0) return slope;
    Point residual = with_p_;
    for (double& part : residual) part /= largest;
    Point direction = residual;
    double error = dot(residual, residual);
    for (int step = 0; step < Dimensions; ++step) {
      Point image{};
      for (int r = 0; r < Dimensions; ++r) image[r] = dot(products_[r], direction);
      const double spread = dot(direction, image);
      if (error < 1e-28 || spread <= 1e-9 * dot(direction, direction)) break;
      const double length = error / spread;
      for (int r = 0; r < Dimensions; ++r) {
        slope[r] += largest * length * direction[r];
        residual[r] -= length * image[r];
      }
      const double before = std::exchange(error, dot(residual, residual));
      for (int r = 0; r < Dimensions; ++r)
        direction[r] = residual[r] + (error / before * direction[r]);
    }
    return slope;
  }

 private:
  static double dot(const Point& first, const Point& second) {
    return std::inner_product(first.begin(), first.end(), second.begin(), 0.0);
  }

  double count_ = 0;
  double p_sum_ = 0;
  Point sum_{};
  Point with_p_{};
  std::array<Point, Dimensions> products_{};
};

}  // namespace

PointTree::PointTree(Cloud cloud, Norm norm)
    : cloud_(std::move(cloud)),
      view_{.norm = norm,
            .dimensions = cloud_.dimensions,
            .leaves = ceil_div(cloud_.size(), kLeafSize)} {
  const Index dimensions = cloud_.dimensions;
  blocked_.resize(view_.leaves * kLeafSize * dimensions);
  potentials_.assign(view_.leaves * kLeafSize, kAbsent);
  for (Index point = 0; point < view_.leaves * kLeafSize; ++point) {
    for (Index axis = 0; axis < dimensions; ++axis) {
      blocked_[(((point / kLeafSize * dimensions) + axis) * kLeafSize) + (point % kLeafSize)] =
          cloud_[std::min(point, cloud_.size() - 1)][axis];
    }
  }
  for (Index points = kLeafSize; levels_.empty() || levels_.back().boxes > kFanOut;
       points *= kFanOut) {
    Level& level = levels_.emplace_back(Level{points, ceil_div(cloud_.size(), points)});
    const Index padded = ceil_div(level.boxes, kFanOut) * kFanOut;
    for (auto* array : {&level.centre, &level.half_width, &level.slope})
      array->resize(padded * dimensions);
    level.ceiling.assign(padded, kAbsent);
    for (Index box = 0; box < padded; ++box) measure_box(level, box);
  }
  view_.points = blocked_.data();
  view_.potentials = potentials_.data();
  for (const Level& level : levels_) {
    view_.levels[view_.height++] = {level.centre.data(), level.half_width.data(),
                                    level.slope.data(), level.ceiling.data()};
  }
}

// A box of padding repeats the last point, so that its distances are no larger than real ones.
Range PointTree::points_in(const Level& level, Index box) const {
  return {std::min(box * level.points_per_box, cloud_.size() - 1),
          std::min((box + 1) * level.points_per_box, cloud_.size())};
}

void PointTree::measure_box(Level& level, Index box) const {
  const Range points = points_in(level, box);
  for (Index axis = 0; axis < cloud_.dimensions; ++axis) {
    double low = kInfinity;
    double high = -kInfinity;
    for (Index point = points.begin; point < points.end; ++point) {
      low = std::min(low, cloud_[point][axis]);
      high = std::max(high, cloud_[point][axis]);
    }
    const double centre = low + ((high - low) / 2);
    level.centre[place(box, axis)] = centre;
    level.half_width[place(box, axis)] = std::max(high - centre, centre - low);
  }
}

// The slope is fitted along the first `Dimensions` axes, to a sample. The ceiling covers every
// point.
template <int Dimensions>
void PointTree::fit_box(Level& level, Index box) const {
  constexpr Index kSample = 61;
  using Point = std::array<double, Dimensions>;
  const Range points = points_in(level, box);
  const int axes = static_cast<int>(std::min<Index>(Dimensions, cloud_.dimensions));
  Point centre{};
  double longest = 0;
  for (int axis = 0; axis < axes; ++axis) {
    centre[axis] = level.centre[place(box, axis)];
    longest = std::max(longest, level.half_width[place(box, axis)]);
  }
  const double per_half = longest > 1e-150 ? 1 / longest : 0;
  const auto in_box_units = [&](Index point) {
    Point scaled{};
    for (int axis = 0; axis < axes; ++axis)
      scaled[axis] = (cloud_[point][axis] - centre[axis]) * per_half;
    return scaled;
  };
  SlopeFit<Dimensions> fit;
  double origin = kAbsent;
  const Index stride = ceil_div(points.size(), kSample);
  for (Index point = points.begin; point < points.end; ++point) {
    if (potentials_[point] == kAbsent) continue;
    if (origin == kAbsent) origin = potentials_[point];
    fit.add(in_box_units(point), potentials_[point] - origin);
    point += stride - 1;
  }
  level.ceiling[box] = kAbsent;
  if (origin == kAbsent) return;
  Point rise = std::move(fit).solve();  // Over the longest half-width.
  double total_rise = 0;
  for (int axis = 0; axis < axes; ++axis) {
    if (!(std::abs(rise[axis]) < 1e150)) rise[axis] = 0;
    level.slope[place(box, axis)] = rise[axis] * per_half;
    total_rise += std::abs(rise[axis]) * (level.half_width[place(box, axis)] * per_half);
  }
  double ceiling = kAbsent;
  for (Index point = points.begin; point < points.end; ++point) {
    const Point scaled = in_box_units(point);
    double above = potentials_[point];
    for (int axis = 0; axis < axes; ++axis) above -= rise[axis] * scaled[axis];
    ceiling = std::max(ceiling, above);
  }
  level.ceiling[box] = ceiling + (4 * (axes + 2) * kEpsilon * (std::abs(ceiling) + total_rise));
}

void PointTree::set_potentials(std::span<const double> potentials, Context& context) {
  constexpr Index kPointsWorthAThread = 2048;
  const std::span<const double> own = potentials.first(cloud_.size());
  if (std::ranges::equal(own, std::span(potentials_).first(cloud_.size()))) return;
  std::ranges::copy(own, potentials_.begin());
  const int parts = context.team.parts_for(cloud_.size(), kPointsWorthAThread);
  context.team.run(parts, [&](int part) {
    for (Level& level : levels_) {
      const Range boxes = Range{0, level.boxes}.piece(part, parts);
      for (Index box = boxes.begin; box < boxes.end; ++box) {
        if (cloud_.dimensions == 3) {
          fit_box<3>(level, box);
        } else if (cloud_.dimensions > 3 && cloud_.dimensions <= kMostSloped) {
          fit_box<kMostSloped>(level, box);
        } else {
          fit_box<2>(level, box);
        }
      }
    }
  });
}

}  // namespace longgrain::ot
