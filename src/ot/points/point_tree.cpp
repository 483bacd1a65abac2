#include "ot/points/point_tree.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace longgrain::ot {
namespace {

constexpr int kMostSloped = 8;  // Dimensions. In more, boxes prune nothing whatever their ceiling.

// The least-squares slope of p over some points, whose coordinates come in units of the box.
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

  // By elimination on the normal equations. A direction with no spread gets no slope.
  Point solve() && {
    for (int r = 0; r < Dimensions; ++r) {
      with_p_[r] -= sum_[r] * p_sum_ / count_;
      for (int c = 0; c < Dimensions; ++c) products_[r][c] -= sum_[r] * sum_[c] / count_;
      products_[r][r] += 1e-9;
    }
    for (int pivot = 0; pivot < Dimensions; ++pivot) {
      for (int r = 0; r < Dimensions; ++r) {
        if (r == pivot) continue;
        const double factor = products_[r][pivot] / products_[pivot][pivot];
        with_p_[r] -= factor * with_p_[pivot];
        for (int c = 0; c < Dimensions; ++c) products_[r][c] -= factor * products_[pivot][c];
      }
    }
    for (int r = 0; r < Dimensions; ++r) with_p_[r] /= products_[r][r];
    return with_p_;
  }

 private:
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
  Point per_half{};
  for (int axis = 0; axis < axes; ++axis) {
    centre[axis] = level.centre[place(box, axis)];
    const double half = level.half_width[place(box, axis)];
    per_half[axis] = half > 1e-150 ? 1 / half : 0;
  }
  const auto in_box_units = [&](Index point) {
    Point scaled{};
    for (int axis = 0; axis < axes; ++axis)
      scaled[axis] = (cloud_[point][axis] - centre[axis]) * per_half[axis];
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
  Point rise = std::move(fit).solve();  // Over half the box.
  double total_rise = 0;
  for (int axis = 0; axis < axes; ++axis) {
    if (!(std::abs(rise[axis]) < 1e150)) rise[axis] = 0;
    level.slope[place(box, axis)] = rise[axis] * per_half[axis];
    total_rise += std::abs(rise[axis]);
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
