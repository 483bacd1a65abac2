#include "ot/penalty/quadratic_newton.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>
#include <utility>

#include "ot/penalty/penalty.hpp"

namespace longgrain::ot {
namespace {

double dot(std::span<const double> left, std::span<const double> right) {
  return std::transform_reduce(left.begin(), left.end(), right.begin(), 0.0);
}

double sum_at(std::span<const double> values, std::span<const Node> places) {
  return std::transform_reduce(places.begin(), places.end(), 0.0, std::plus{},
                               [values](Node at) { return values[at]; });
}

}  // namespace

QuadraticNewton::QuadraticNewton(const Problem& problem, const WorkingSet& set,
                                 const Potentials& potentials, Context& context)
    : context_(&context),
      rows_(problem.rows()),
      columns_(problem.columns()),
      weight_(problem.penalty->quadratic()),
      start_{0},
      row_(set.arcs().size()),
      reduced_cost_(row_.size()),
      in_use_(row_.size()) {
  for (const double mass : problem.a) target_.push_back(weight_ * mass);
  for (const double mass : problem.b) target_.push_back(weight_ * mass);
  for (Nodes* nodes : {&change_, &trial_, &direction_, &gradient_, &degree_, &diagonal_}) {
    nodes->resize(target_.size());
  }
  for (Index j = 0; j < columns_; ++j) start_.push_back(start_.back() + std::ssize(set.column(j)));
  const int parts = parts_for_arcs(start_.back(), rows_, context);
  for (Index first = 0, part = 1; part <= parts; ++part) {
    const Index last =
        part == parts
            ? columns_
            : std::ranges::lower_bound(start_, start_.back() * part / parts) - start_.begin();
    parts_.push_back({std::exchange(first, last), last});
  }
  part_sums_.resize(2 * rows_ * parts);
  context.team.run(parts, [&](int part) {
    for (Index at = start_[parts_[part].begin]; at < start_[parts_[part].end]; ++at) {
      row_[at] = set.arcs()[at].row;
      reduced_cost_[at] = set.arcs()[at].reduced_cost(potentials);
    }
  });
  evaluate(change_);
}

// Sets the gradient, the degrees and the arcs in use. Returns the slope along the direction.
double QuadraticNewton::evaluate(const Nodes& change) {
  context_->team.run(static_cast<int>(parts_.size()), [&](int part) {
    double* sums = &part_sums_[2 * rows_ * part];
    std::vector<double> heights;
    for (Index j = parts_[part].begin; j < parts_[part].end; ++j) {
      const double v = change[rows_ + j];
      heights.resize(std::max<std::size_t>(heights.size(), start_[j + 1] - start_[j]));
      Node* used = in_use_.data() + start_[j];
      Index count = 0;
      for (Index at = start_[j]; at < start_[j + 1]; ++at) {  // With no branch to mispredict.
        const double z = (change[row_[at]] + v) - reduced_cost_[at];
        used[count] = row_[at];
        heights[count] = z;
        count += static_cast<Index>(z > 0);
      }
      double sum = 0;
      for (Index k = 0; k < count; ++k) {
        sum += heights[k];
        sums[used[k]] += heights[k];
        sums[rows_ + used[k]] += 1;
      }
      gradient_[rows_ + j] = sum;
      degree_[rows_ + j] = static_cast<double>(count);
    }
  });
  add_up_parts(0, std::span(gradient_).first(rows_));
  add_up_parts(rows_, std::span(degree_).first(rows_));
  error_ = 0;
  for (std::size_t node = 0; node < target_.size(); ++node) {
    gradient_[node] -= target_[node];
    error_ += std::abs(gradient_[node]) / weight_;
  }
  context_->monitor.count(1);
  context_->monitor.poll();
  return dot(gradient_, direction_);
}

// Also clears them for their next use.
void QuadraticNewton::add_up_parts(Index first, std::span<double> rows) {
  std::ranges::fill(rows, 0);
  for (; first < std::ssize(part_sums_); first += 2 * rows_) {
    for (Index i = 0; i < rows_; ++i) rows[i] += std::exchange(part_sums_[first + i], 0);
  }
}

// With A the pattern of the arcs in use and D the columns' diagonal, sets the columns' direction to
// -(A' from_rows + from_columns) / D, and `to_rows` to A times that.
void QuadraticNewton::eliminate_columns(std::span<const double> from_rows,
                                        std::span<const double> from_columns,
                                        std::span<double> to_rows) {
  context_->team.run(static_cast<int>(parts_.size()), [&](int part) {
    double* sums = &part_sums_[2 * rows_ * part];
    for (Index j = parts_[part].begin; j < parts_[part].end; ++j) {
      const std::span<const Node> used(in_use_.data() + start_[j],
                                       static_cast<std::size_t>(degree_[rows_ + j]));
      const double own = from_columns.empty() ? 0 : from_columns[j];
      const double step = -(sum_at(from_rows, used) + own) / diagonal_[rows_ + j];
      direction_[rows_ + j] = step;
      for (const Node i : used) sums[i] += step;
    }
  });
  add_up_parts(0, to_rows);
  context_->monitor.count(1);
}

bool QuadraticNewton::has_lone_node() const {
  return std::ranges::any_of(std::views::iota(Index{0}, rows_ + columns_),
                             [this](Index node) { return is_lone(node); });
}

// The Hessian knows nothing of how far a lone node is from its nearest arc, so it goes straight
// there, or by `stride` if it has none. Two lone ends of an arc each go half way.
void QuadraticNewton::seat_lone_nodes(double stride) {
  Nodes distance(target_.size(), kInfinity);
  for (Index j = 0; j < columns_; ++j) {
    const Index column = rows_ + j;
    for (Index at = start_[j]; at < start_[j + 1]; ++at) {
      const Node row = row_[at];
      if (!is_lone(row) && !is_lone(column)) continue;
      const double slack = reduced_cost_[at] - (change_[row] + change_[column]);
      const double share = is_lone(row) && is_lone(column) ? slack / 2 : slack;
      distance[row] = std::min(distance[row], share);
      distance[column] = std::min(distance[column], share);
    }
  }
  for (Index node = 0; node < rows_ + columns_; ++node) {
    if (!is_lone(node)) continue;
    change_[node] += distance[node] == kInfinity
                         ? stride
                         : distance[node] + (std::min(target_[node], stride) / 16);
  }
  evaluate(change_);
}

// Conjugate gradients on the rows' Schur complement, preconditioned by their diagonal.
void QuadraticNewton::find_direction(double damping, double accuracy) {
  constexpr int kMostSteps = 512;
  for (std::size_t node = 0; node < target_.size(); ++node) {
    const double damped = damping * (target_[node] + std::abs(gradient_[node]));
    diagonal_[node] = degree_[node] > 0 ? degree_[node] + damped : 1;
  }
  const std::span<double> solution = std::span(direction_).first(rows_);
  const std::span<const double> column_gradient = std::span(gradient_).subspan(rows_);
  std::vector<double> residual(rows_);
  std::vector<double> search(rows_);
  std::vector<double> image(rows_);
  std::ranges::fill(solution, 0);
  eliminate_columns(solution, column_gradient, image);
  for (Index i = 0; i < rows_; ++i) residual[i] = -(gradient_[i] + image[i]);
  double old_size = kInfinity;
  for (int step = 0; step < kMostSteps && !context_->monitor.exhausted(); ++step) {
    double size = 0;
    double error = 0;
    for (Index i = 0; i < rows_; ++i) {
      size += residual[i] * (residual[i] / diagonal_[i]);
      error += std::abs(residual[i]);
    }
    if (error <= accuracy * weight_) break;
    const double kept = size / std::exchange(old_size, size);
    for (Index i = 0; i < rows_; ++i) search[i] = (residual[i] / diagonal_[i]) + (kept * search[i]);
    eliminate_columns(search, {}, image);
    for (Index i = 0; i < rows_; ++i) image[i] += diagonal_[i] * search[i];
    const double length = size / dot(search, image);
    if (length <= 0 || !std::isfinite(length)) break;
    for (Index i = 0; i < rows_; ++i) {
      solution[i] += length * search[i];
      residual[i] -= length * image[i];
    }
  }
  eliminate_columns(solution, column_gradient, image);
}

// The slope rises along the line, and a step is taken once most of it is gone. Values of the
// objective would have no digits left to compare near the optimum.
bool QuadraticNewton::search_line(double longest) {
  constexpr int kMostTrials = 12;
  const double first_slope = dot(gradient_, direction_);
  double length = std::min(1.0, longest);
  for (int trial = 0; trial < kMostTrials && first_slope < 0; ++trial) {
    for (std::size_t node = 0; node < target_.size(); ++node) {
      trial_[node] = change_[node] + (length * direction_[node]);
    }
    const double slope = evaluate(trial_);
    if (slope <= -first_slope / 2) {
      change_.swap(trial_);
      return true;
    }
    length *= std::clamp(std::sqrt(first_slope / (first_slope - slope)), 0.1, 0.75);
  }
  evaluate(change_);
  return false;
}

void QuadraticNewton::run(Goal goal) {
  constexpr int kMostSteps = 16;
  constexpr double kDamping = 0.1;  // Times the error, so that it fades and the end is quadratic.
  const auto rise = [this](const Nodes& change) {
    return *std::max_element(change.begin(), change.begin() + rows_) +
           *std::max_element(change.begin() + rows_, change.end());
  };
  for (int step = 0; step < kMostSteps; ++step) {
    if (error_ <= goal.error || context_->monitor.exhausted()) break;
    if (has_lone_node()) seat_lone_nodes(goal.scale);
    const double accuracy = std::max(goal.error / 2, error_ * std::min(0.1, std::sqrt(error_)));
    find_direction(kDamping * std::min(error_, 1.0) / goal.scale, accuracy);
    if (!search_line(16 * goal.scale / std::max(0.0, rise(direction_)))) break;
    if (rise(change_) > 2 * goal.margin) break;
  }
}

void QuadraticNewton::store(WorkingSet& set, Potentials& potentials) const {
  for (Index i = 0; i < rows_; ++i) potentials.u[i] += change_[i];
  context_->team.run(static_cast<int>(parts_.size()), [&](int part) {
    for (Index j = parts_[part].begin; j < parts_[part].end; ++j) {
      const double v = change_[rows_ + j];
      potentials.v[j] += v;
      for (Index at = start_[j]; Arc& arc : set.column(j)) {
        // Far from the optimum Z / w can be vast, and splitting would take long to drain it.
        const double most = 2 * std::min(target_[arc.row], target_[rows_ + j]);
        arc.flow =
            std::min(positive_part((change_[arc.row] + v) - reduced_cost_[at++]), most) / weight_;
      }
    }
  });
}

}  // namespace longgrain::ot
