#include "ot/entropic/newton_system.hpp"

#include <algorithm>
#include <cmath>

#include <functional>
#include <numeric>
#include <utility>

#include "base/scramble.hpp"

namespace longgrain::ot::entropic {
namespace {

double dot(std::span<const double> left, std::span<const double> right) {
  return std::transform_reduce(left.begin(), left.end(), right.begin(), 0.0);
}

double one_norm(std::span<const double> values) {
  return std::transform_reduce(values.begin(), values.end(), 0.0, std::plus{},
                               [](double value) { return std::abs(value); });
}

// Priority sampling (Duffield, Lund and Thorup): keeps the edges with the highest ratio of
// importance to a random number, and raises the weights of the lucky ones so that sums are
// unbiased.
class EdgeSample {
 public:
  explicit EdgeSample(Index size) : size_(size) {}

  void offer(const Edge& edge, double importance) {
    const double chance = scrambled_fraction(++offers_);
    if (importance <= threshold_ * chance) return;
    kept_.push_back({edge, importance, importance / chance});
    if (std::ssize(kept_) >= 3 * size_) trim();
  }

  std::vector<Edge> finish() {
    if (std::ssize(kept_) > size_) trim();
    std::vector<Edge> edges;
    edges.reserve(kept_.size());
    for (const auto& [edge, importance, priority] : kept_) {
      edges.push_back({edge.from, edge.to, edge.weight * std::max(1.0, threshold_ / importance)});
    }
    return edges;
  }

 private:
  struct Candidate {
    Edge edge;
    double importance;
    double priority;
  };

  void trim() {
    std::ranges::nth_element(kept_, kept_.begin() + size_, std::greater{}, &Candidate::priority);
    threshold_ = kept_[size_].priority;
    kept_.resize(size_);
  }

  Index size_;
  std::uint64_t offers_ = 0;
  double threshold_ = 0;
  std::vector<Candidate> kept_;
};

}  // namespace

Clamps::Clamps(const ScalingProblem& problem, const Evaluation& point)
    : rows(point.y.size()), columns(problem.columns()) {
  for (Index i = 0; i < std::ssize(rows); ++i) rows[i] = problem.row_overshoot(point, i) >= 0;
  for (Index j = 0; j < problem.columns(); ++j) {
    columns[j] = point.at.x[j] >= problem.ceiling(j, point.at.level) &&
                 point.sinkhorn.x[j] >= problem.ceiling(j, point.sinkhorn.level);
  }
}

NewtonSystem::NewtonSystem(const ScalingProblem& problem, const Evaluation& point,
                           const Clamps& clamps, double radius)
    : problem_(&problem),
      point_(&point),
      clamps_(&clamps),
      radius_(radius),
      unknown_(problem.columns()),
      row_weight_(point.y.size()),
      extra_(problem.columns() + 1, kLightShare),
      diagonal_(extra_),
      residual_(extra_.size()),
      step_(extra_.size()) {
  constexpr double kLeastDamping = 16 * kEpsilon;  // The rounding error of a product.
  const auto tied = static_cast<Node>(problem.columns());
  AccurateSum unmoved;
  unmoved.add(1);
  for (Node j = 0; j < tied; ++j) {
    const double mass = point.column_mass[j];
    const double target = clamps.columns[j] ? mass : point.target[j];
    const double extra = (problem.column_softness() * target) + (kLeastDamping * mass) +
                         (std::abs(target - mass) / radius);
    unknown_[j] = clamps.columns[j] ? tied : j;
    extra_[unknown_[j]] += extra;
    diagonal_[unknown_[j]] += mass + extra;
    residual_[j] = target - mass;
    unmoved.add(-target);
  }
  if (std::ranges::find(unknown_, tied) != unknown_.end()) {
    residual_[tied] = unmoved.value();
    const double extra = std::abs(unmoved.value()) / radius;
    extra_[tied] += extra;
    diagonal_[tied] += extra;
  }
  gradient_norm_ = one_norm(residual_);
  for (Index i = 0; i < std::ssize(row_weight_); ++i) {
    if (point.row_mass[i] == 0 || clamps.rows[i]) continue;
    row_weight_[i] =
        problem.row_response() * point.row_factor[i] * (point.row_factor[i] / point.row_mass[i]);
  }
}

// Exact marginals leave the matrix singular, once for each block of the plan. With no radius to
// bound the step, a ridge must.
void NewtonSystem::pose(std::span<const double> right_side) {
  constexpr double kRidge = 1e-12;
  for (std::size_t j = 0; j < right_side.size(); ++j) {
    residual_[j] = right_side[j];
    extra_[j] += kRidge * point_->column_mass[j];
    diagonal_[j] += kRidge * point_->column_mass[j];
  }
  gradient_norm_ = one_norm(residual_);
}

void NewtonSystem::multiply(std::span<const double> direction, std::span<double> product) const {
  std::vector<double> scaled = point_->column_factor;
  for (std::size_t j = 0; j < scaled.size(); ++j) scaled[j] *= direction[unknown_[j]];
  std::vector<double> sums(scaled.size());
  problem_->kernel().sweep(
      scaled,
      [&](Range block, double* products) {
        for (Index k = 0; k < block.size(); ++k) products[k] *= row_weight_[block.begin + k];
      },
      sums);
  std::ranges::transform(diagonal_, direction, product.begin(), std::multiplies{});
  for (std::size_t j = 0; j < sums.size(); ++j) {
    product[unknown_[j]] -= point_->column_factor[j] * sums[j];
  }
}

// The nodes are the unknowns, and then the rows.
std::vector<Edge> NewtonSystem::sample_edges(Index count, Budget& budget) const {
  const Evaluation& point = *point_;
  EdgeSample sample(count);
  std::vector<double> inverse_mass = point.column_mass;
  for (double& mass : inverse_mass) mass = 1 / (mass + kLightShare);
  problem_->kernel().for_each_row([&](Index i, std::span<const Node> columns,
                                      std::span<const double> entries) {
    if (i % 16 == 0 && !budget.allows(1)) return false;
    const auto row = static_cast<Node>(std::ssize(step_) + i);
    const double inverse_row_mass = 1 / (point.row_mass[i] + kLightShare);
    for (std::size_t at = 0; at < columns.size(); ++at) {
      const Node j = columns[at];
      const double flow = point.row_factor[i] * entries[at] * point.column_factor[j];
      sample.offer({unknown_[j], row, flow}, flow * std::max(inverse_row_mass, inverse_mass[j]));
    }
    return true;
  });
  return sample.finish();
}

void NewtonSystem::factorise(Index edges_per_node, Budget& budget) {
  constexpr double kLeastResponse = 1e-9;  // A row with none is as good as grounded.
  std::vector<double> grounding = extra_;
  for (Index i = 0; i < std::ssize(row_weight_); ++i) {
    const double response =
        std::max(clamps_->rows[i] ? 0 : problem_->row_response(), kLeastResponse);
    grounding.push_back((point_->row_mass[i] * ((1 / response) - 1)) + kLightShare);
  }
  const std::vector<Edge> edges = sample_edges(edges_per_node * std::ssize(grounding), budget);
  factor_.emplace(edges, std::move(grounding), budget.monitor());
}

std::vector<double> NewtonSystem::preconditioned(std::span<const double> residual) const {
  std::vector<double> solution(residual.begin(), residual.end());
  if (factor_) {
    solution.resize(residual.size() + row_weight_.size());
    factor_->solve(solution);
    solution.resize(residual.size());
  } else {
    std::ranges::transform(residual, diagonal_, solution.begin(), std::divides{});
  }
  return solution;
}

bool NewtonSystem::solve(double reduction, Budget& budget) {
  constexpr Index kPatience = 40;
  std::vector<double> direction = preconditioned(residual_);
  std::vector<double> product(step_.size());
  double energy = dot(direction, residual_);
  for (Index done = 0; done < kPatience && budget.allows(2); ++done) {
    budget.monitor().count(1);
    multiply(direction, product);
    const double length = energy / dot(direction, product);
    if (!std::isfinite(length) || length <= 0) return false;
    for (std::size_t k = 0; k < step_.size(); ++k) {
      step_[k] += length * direction[k];
      residual_[k] -= length * product[k];
    }
    if (one_norm(residual_) <= reduction * gradient_norm_) return true;
    const std::vector<double> steepest = preconditioned(residual_);
    const double earlier = std::exchange(energy, dot(steepest, residual_));
    const double kept = energy / earlier;
    for (std::size_t k = 0; k < step_.size(); ++k)
      direction[k] = steepest[k] + (kept * direction[k]);
  }
  return false;
}

// A preconditioner gives way to a dearer one when the iterations have cost as much as that would.
bool NewtonSystem::solve_adaptively(double reduction, Index& edges_per_node, Budget& budget) {
  constexpr Index kFewestEdges = 5;
  constexpr Index kMostEdges = 40;
  if (edges_per_node > 0 && !factor_) factorise(edges_per_node, budget);
  if (solve(reduction, budget)) return true;
  if (!budget.allows(2)) return false;
  if (edges_per_node < kMostEdges) {
    edges_per_node = std::max(2 * edges_per_node, kFewestEdges);
    factorise(edges_per_node, budget);
  }
  return solve(reduction, budget);
}

// Conjugate gradients leave light nodes unresolved, and may throw them far outside the radius.
double NewtonSystem::move(Index unknown) const {
  return std::clamp(step_[unknown], -radius_, radius_);
}

Scalings NewtonSystem::advanced(double length) const {
  Scalings next = point_->at;
  next.level += length * move(problem_->columns());
  for (Index j = 0; j < problem_->columns(); ++j) {
    const double ceiling = problem_->ceiling(j, next.level);
    next.x[j] = clamps_->columns[j] ? ceiling : std::min(next.x[j] + (length * move(j)), ceiling);
  }
  return next;
}

std::optional<double> NewtonSystem::clamp_first_to_hit(const Evaluation& trial, double length,
                                                       Clamps& clamps) const {
  const Evaluation& point = *point_;
  double first = 1;
  std::vector<bool>* side = nullptr;
  Index hit = 0;
  const auto consider = [&](std::vector<bool>& held, Index node, double mass, double room,
                            double rise) {
    if (held[node] || mass < point.residual / 4 || !std::isfinite(rise) || rise <= 0 ||
        room >= first * rise)
      return;
    first = std::max(0.0, room / rise);
    side = &held;
    hit = node;
  };
  for (Index i = 0; i < std::ssize(clamps.rows); ++i) {
    const double room = -problem_->row_overshoot(point, i);
    consider(clamps.rows, i, point.row_mass[i], room, room + problem_->row_overshoot(trial, i));
  }
  for (Index j = 0; j < problem_->columns(); ++j) {
    consider(clamps.columns, j, point.column_mass[j],
             problem_->ceiling(j, point.at.level) - point.at.x[j],
             length * (move(j) - move(problem_->columns())));
  }
  if (side == nullptr) return std::nullopt;
  (*side)[hit] = true;
  return first * length;
}

}  // namespace longgrain::ot::entropic
