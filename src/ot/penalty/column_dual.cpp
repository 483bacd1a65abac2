#include "ot/penalty/column_dual.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>

namespace longgrain::ot {
namespace {

struct Moments {
  double count = 0;
  double sum = 0;
  double squares = 0;
};

// Of the positive Z.
Moments moments(std::span<const double> thresholds, double v) {
  Moments found;
  for (const double threshold : thresholds) {
    const double z = positive_part(v - threshold);
    found.count += static_cast<double>(z > 0);
    found.sum += z;
    found.squares += z * z;
  }
  return found;
}

// The largest v, up to `v`, at which |Z| <= radius. |Z| is convex in v, so Newton's steps fall to
// it.
double lower_into_ball(std::span<const double> thresholds, double v, double radius) {
  constexpr int kMostSteps = 100;
  for (int step = 0; step < kMostSteps; ++step) {
    const auto [count, sum, squares] = moments(thresholds, v);
    const double norm = std::sqrt(squares);
    if (norm <= radius * (1 + (4 * kEpsilon))) return v;
    v = std::min(v - ((norm - radius) * (norm / sum)), std::nextafter(v, -kInfinity));
  }
  return std::ranges::min(thresholds);
}

}  // namespace

// Keeps the arcs that are in play under the limit, and returns the limit, lowered to where the
// conjugate would become infinite for an arc that has no penalty.
double ColumnDual::read(std::span<const Arc> column, std::span<const double> u, double limit) {
  const bool only_capacity = penalty_->quadratic() == 0 && !penalty_->has_groups();
  threshold_.clear();
  capacity_.clear();
  rows_.clear();
  group_end_.clear();
  for (const Arc& arc : column) {
    const double threshold = arc.cost - u[arc.row];
    if (!(threshold < limit)) continue;
    const double capacity = penalty_->has_capacity() ? penalty_->capacity(arc.row, arc.column) : 0;
    if (!penalty_->covers(arc.row, arc.column) || (only_capacity && capacity >= 1)) {
      limit = threshold;
      continue;
    }
    if (!rows_.empty() && penalty_->group(rows_.back()) != penalty_->group(arc.row)) {
      group_end_.push_back(std::ssize(rows_));
    }
    rows_.push_back(arc.row);
    threshold_.push_back(threshold);
    if (penalty_->has_capacity()) capacity_.push_back(capacity);
  }
  group_end_.push_back(std::ssize(rows_));
  return limit;
}

ColumnDual::Best ColumnDual::maximise(std::span<const Arc> column, std::span<const double> u,
                                      double mass, double guess, double limit) {
  limit = read(column, u, limit);
  const double lowest = threshold_.empty() ? kInfinity : std::ranges::min(threshold_);
  if (lowest >= limit) return {limit, 0};
  if (penalty_->is_custom()) return search_custom(column.front().column, mass, lowest, limit);
  if (penalty_->quadratic() == 0 && penalty_->has_groups()) {
    return {fill_fullest_group(std::min(limit, lowest + penalty_->group_weight())), 0};
  }
  return balance_demand(mass, std::clamp(guess, lowest, limit), lowest, limit);
}

// For GroupLasso alone, the conjugate is 0 while every |Z_g| <= w, and infinite after.
double ColumnDual::fill_fullest_group(double v) const {
  for (Index first = 0; const Index last : group_end_) {
    v = lower_into_ball(std::span(threshold_).subspan(first, last - first), v,
                        penalty_->group_weight());
    first = last;
  }
  return v;
}

// h* = sum_g [|Z_g| - w_g]_+^2 / (2 w)
ColumnDual::Point ColumnDual::evaluate(double v) const {
  if (penalty_->has_capacity()) return evaluate_with_capacities(v);
  const double weight = penalty_->quadratic();
  Point point{.v = v};
  for (Index first = 0; const Index last : group_end_) {
    const auto [count, sum, squares] =
        moments(std::span(threshold_).subspan(first, last - first), v);
    first = last;
    const double norm = std::sqrt(squares);
    const double excess = norm - penalty_->group_weight();
    if (excess <= 0) continue;
    const double kept = excess / norm;
    point.conjugate += excess * (excess / (2 * weight));
    point.demand += kept * sum / weight;
    point.slope += ((kept * count) + ((1 - kept) * sum * (sum / squares))) / weight;
  }
  return point;
}

// h* = sum Y Z - w Y^2 / 2, with Y = min(Z / w, U)
ColumnDual::Point ColumnDual::evaluate_with_capacities(double v) const {
  const double weight = penalty_->quadratic();
  Point point{.v = v};
  for (std::size_t k = 0; k < threshold_.size(); ++k) {
    const double z = v - threshold_[k];
    if (z <= 0) continue;
    const bool full = z >= weight * capacity_[k];
    const double y = full ? capacity_[k] : z / weight;
    point.conjugate += y * (z - (weight * y / 2));
    point.demand += y;
    point.slope += full ? 0 : 1 / weight;
  }
  return point;
}

// Newton's method on demand = mass, inside a bracket. Where it has no step to offer, the tangents
// at the bracket's ends meet at the next point, which is exact once one kink lies between them.
ColumnDual::Best ColumnDual::balance_demand(double mass, double guess, double lowest,
                                            double limit) const {
  constexpr int kMostSteps = 64;
  Point low{.v = lowest};
  std::optional<Point> high;
  const auto height = [&](const Point& at) { return (mass * (at.v - lowest)) - at.conjugate; };
  double v = guess;
  for (int step = 0; step < kMostSteps; ++step) {
    const Point point = evaluate(v);
    if (std::abs(point.demand - mass) <= 1e-9 * mass) return {v, point.conjugate};
    if (point.demand < mass) {
      low = point;
    } else {
      high = point;
    }
    const double newton = v + ((mass - point.demand) / point.slope);
    if (newton > low.v && newton < (high ? high->v : limit)) {
      v = newton;
    } else if (high) {
      const double width = high->v - low.v;
      v = low.v + (((high->demand * width) - (high->conjugate - low.conjugate)) /
                   (high->demand - low.demand));
      const bool inside = v > low.v && v < high->v;
      if (!inside || newton == point.v) break;
    } else if (v < limit && newton != v) {
      v = limit;
    } else {
      break;
    }
  }
  const Point& best = high && height(*high) > height(low) ? *high : low;
  return {best.v, best.conjugate};
}

// Only the conjugate's values are known, and they may be infinite: a golden-section search.
ColumnDual::Best ColumnDual::search_custom(Node column, double mass, double lowest, double limit) {
  constexpr int kSteps = 72;
  constexpr double kSmallerPart = 2 - std::numbers::phi;
  z_.resize(threshold_.size());
  const auto at = [&](double v) {
    std::ranges::transform(threshold_, z_.begin(), [v](double t) { return std::max(0.0, v - t); });
    return Best{v, penalty_->custom_conjugate({column, rows_}, z_)};
  };
  const auto height = [&](Best point) { return (mass * (point.v - lowest)) - point.conjugate; };
  Best best{lowest, 0};
  double low = lowest;
  double high = limit;
  for (int step = 0; step < kSteps; ++step) {
    const bool upward = high - best.v > best.v - low;
    const Best tried = at(best.v + (kSmallerPart * ((upward ? high : low) - best.v)));
    if (height(tried) > height(best)) {
      (upward ? low : high) = best.v;
      best = tried;
    } else {
      (upward ? high : low) = tried.v;
    }
  }
  return best;
}

}  // namespace longgrain::ot
