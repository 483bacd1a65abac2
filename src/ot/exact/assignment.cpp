#include "ot/exact/assignment.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <utility>
#include <vector>

#include "ot/cost/passes.hpp"
#include "ot/plan/certifier.hpp"
#include "ot/potentials.hpp"

namespace longgrain::ot {
namespace {

constexpr Index kLargestMatching = 512;  // Paths lengthen with size, and the simplex overtakes.
constexpr Node kFree = -1;

// Keeps a partial matching in which each row has a column of least cost - v, and grows it.
template <class T>
class Matcher {
 public:
  Matcher(const DenseCost<T>& cost, std::vector<double> v, Isa isa)
      : cost_(&cost),
        kernels_(kernels_for<T>(isa)),
        size_(cost.rows()),
        v_(std::move(v)),
        column_of_(size_, kFree),
        row_of_(size_, kFree),
        free_columns_(ceil_div(size_, kChunk), ~std::uint64_t{0}),
        nearest_(free_columns_.size()) {}

  // Matches one more row by Dijkstra's method. False if it can reach no free column.
  bool augment(Node start) {
    distance_.assign(size_, kInfinity);
    open_v_ = v_;
    visits_.assign(1, {start, kFree, 0, 0});
    for (;;) {
      const Visit& visit = visits_.back();
      const double distance = kernels_.relax_row(cost_->row(visit.row, visit.u), open_v_.data(),
                                                 distance_.data(), nearest_.data(), size_);
      if (distance >= kLargestCost) return false;
      const Node column = nearest_column();
      const Node row = row_of_[column];
      if (row == kFree) {
        flip_path(column);
        for (const Visit& passed : std::span(visits_).subspan(1)) {
          v_[passed.column] += passed.distance - distance;
        }
        return true;
      }
      open_v_[column] = kAbsent;
      distance_[column] = kInfinity;
      visits_.push_back({row, column, distance, slack(row, column) - distance});
    }
  }

  [[nodiscard]] Index latest_search() const { return std::ssize(visits_); }
  [[nodiscard]] const std::vector<double>& v() const { return v_; }

  [[nodiscard]] std::vector<Shipment> shipments(Units each) const {
    std::vector<Shipment> plan(size_);
    for (Node i = 0; i < size_; ++i) plan[i] = {i, column_of_[i], entry(i, column_of_[i]), each};
    return plan;
  }

 private:
  // A row that the search has reached, through the column that it is matched to.
  struct Visit {
    Node row;
    Node column;
    double distance;
    double u;  // Such that slack - u is the distance to a column by way of this row.
  };

  [[nodiscard]] double entry(Node row, Node column) const {
    return cost_->matrix()(row, column) - cost_->row_offsets()[row];
  }
  [[nodiscard]] double slack(Node row, Node column) const {
    return entry(row, column) - v_[column];
  }

  // Of several, a free one: among ties, that keeps the search short.
  [[nodiscard]] Node nearest_column() const {
    Node found = 0;
    for (Node chunk = 0; chunk < std::ssize(nearest_); ++chunk) {
      const std::uint64_t free = nearest_[chunk] & free_columns_[chunk];
      if (free != 0) return (chunk * kChunk) + std::countr_zero(free);
      found = nearest_[chunk] != 0 ? (chunk * kChunk) + std::countr_zero(nearest_[chunk]) : found;
    }
    return found;
  }

  // The path is short, so finding each step again is cheaper than recording them all in the kernel.
  void flip_path(Node column) {
    free_columns_[column / kChunk] &= ~(std::uint64_t{1} << (column % kChunk));
    for (std::span<const Visit> earlier = visits_; !earlier.empty();) {
      std::size_t best = 0;
      double shortest = kInfinity;
      for (std::size_t at = 0; at < earlier.size(); ++at) {
        const double distance = slack(earlier[at].row, column) - earlier[at].u;
        best = distance < shortest ? at : best;
        shortest = std::min(shortest, distance);
      }
      row_of_[column] = earlier[best].row;
      column = std::exchange(column_of_[earlier[best].row], column);
      earlier = earlier.first(best);
    }
  }

  const DenseCost<T>* cost_;
  Kernels<T> kernels_;
  Index size_;
  std::vector<double> v_;
  std::vector<Node> column_of_;
  std::vector<Node> row_of_;
  std::vector<std::uint64_t> free_columns_;
  std::vector<std::uint64_t> nearest_;
  std::vector<double> distance_;
  std::vector<double> open_v_;  // kAbsent for the columns that the search has passed.
  std::vector<Visit> visits_;
};

template <class T>
std::optional<Matcher<T>> match(const DenseCost<T>& cost, const Problem& problem, Context& context);

// Potentials for the columns, from matching a quarter of the rows and columns.
template <class T>
std::optional<std::vector<double>> coarse_v(const DenseCost<T>& cost, const Problem& problem,
                                            Context& context) {
  const Index size = problem.rows() / 4;
  const CoarseProblem coarse = cost.coarsen(problem.a, problem.b, size, size, context);
  const auto& coarse_cost = dynamic_cast<const DenseCost<T>&>(*coarse.cost);
  const Masses even = make_masses({}, size, {}, size, kEpsilon);
  const std::optional<Matcher<T>> matcher = match(coarse_cost, Problem(coarse_cost, even), context);
  if (!matcher) return std::nullopt;
  const std::vector<double> coarse_u = row_transform(coarse_cost, matcher->v(), context);
  std::vector<double> u(problem.rows(), kAbsent);
  for (Index i = 0; i < size; ++i) u[coarse.rows.representatives[i]] = coarse_u[i];
  return for_nodes_with_mass(column_transform(cost, u, context), problem.b);
}

// Long searches while most columns are still free show that the minima are a poor start, as between
// clouds that lie apart. Only then is a coarse problem worth its price.
template <class T>
std::optional<Matcher<T>> match(const DenseCost<T>& cost, const Problem& problem,
                                Context& context) {
  constexpr Index kSmallestToCoarsen = 48;
  const Index size = problem.rows();
  Matcher<T> matcher(cost, minima_potentials(problem, context).v, context.isa);
  bool may_restart = size >= kSmallestToCoarsen;
  Index visits = 0;
  for (Node row = 0; row < size;) {
    if (!matcher.augment(row++)) return std::nullopt;
    visits += matcher.latest_search();
    if (!may_restart || row > size / 2 || 2 * visits < 3 * size) continue;
    may_restart = false;
    if (auto v = coarse_v(cost, problem, context)) {
      matcher = Matcher<T>(cost, std::move(*v), context.isa);
      row = 0;
    }
  }
  return matcher;
}

}  // namespace

bool is_matching(const Masses& masses) {
  const auto is_even = [each = masses.rows.units[0]](Units units) { return units == each; };
  return std::ranges::all_of(masses.rows.units, is_even) &&
         std::ranges::all_of(masses.columns.units, is_even);
}

bool is_proved_optimal(const Problem& problem, const Solution& solution) {
  return proved_gap(problem, solution) <= 1e-12 * mean_cost_size(problem, solution.plan);
}

template <class T>
std::optional<Solution> try_assignment(const DenseCost<T>& cost, const Problem& problem,
                                       Context& context) {
  const Index size = problem.rows();
  if (size > kLargestMatching || !is_matching(*problem.masses)) return std::nullopt;
  if (context.monitor.allowance(size) < size) return std::nullopt;
  const std::optional<Matcher<T>> matcher = match(cost, problem, context);
  if (!matcher) return std::nullopt;
  Solution solution{matcher->shipments(problem.masses->rows.units[0]),
                    potentials_from_columns(problem, matcher->v(), context), Status::kOptimal};
  if (!is_proved_optimal(problem, solution)) return std::nullopt;
  context.monitor.count(size);
  return solution;
}

template std::optional<Solution> try_assignment(const DenseCost<float>&, const Problem&, Context&);
template std::optional<Solution> try_assignment(const DenseCost<double>&, const Problem&, Context&);

}  // namespace longgrain::ot
