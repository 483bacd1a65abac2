#include "longgrain/concord/solve.hpp"

#include <cmath>
#include <numbers>

#include "base/checks.hpp"
#include "base/text.hpp"
#include "concord/solver.hpp"

namespace longgrain::concord {
namespace {

constexpr int kMostPenalties = 10'000;

void check_count(Index count) {
  if (count < 1 || count > kMostPenalties) {
    reject("there are ", count, " penalties, but must be from 1 to ", kMostPenalties);
  }
}

std::vector<Result> solve_each(Solver& solver, std::span<const double> penalties) {
  std::vector<std::pair<double, Index>> order;
  for (const double l1 : penalties) order.emplace_back(-l1, order.size());
  std::ranges::sort(order);
  std::vector<Result> results(penalties.size());
  double earlier = 0;
  for (const auto& [negated, place] : order) {
    double& seconds = (results[place] = solver.solve(penalties[place])).summary.seconds;
    seconds -= std::exchange(earlier, seconds);
  }
  return results;
}

// w_ij / (divisor_i divisor_j)
Graph divided(Graph graph, std::span<const double> divisors) {
  for (Index row = 0; row < graph.rows; ++row) {
    for (Index at = graph.row_start[row]; at < graph.row_start[row + 1]; ++at) {
      graph.value[at] /= divisors[row] * divisors[graph.column[at]];
    }
  }
  return graph;
}

Index diagonal_place(const Graph& graph, Index row) {
  const Variables columns = row_of(graph.view(), row).variables;
  return graph.row_start[row] + (std::ranges::lower_bound(columns, row) - columns.begin());
}

Scaling scaling_in(const Units& units, Index p) {
  if (std::ssize(units.means) != p || std::ssize(units.scales) != p) {
    reject("there are ", units.means.size(), " means and ", units.scales.size(),
           " scales, but X has ", p, " columns");
  }
  Scaling scaling{units, std::vector<double>(p), std::vector<double>(p, 1)};
  for (Index i = 0; i < p; ++i) scaling.factors[i] = 1 / units.scales[i];
  for (const Index i : units.isolated) {
    if (i < 0 || i >= p) reject("column ", i, " is isolated, but X has only ", p);
    scaling.factors[i] = 0;
  }
  return scaling;
}

}  // namespace

Graph Result::precision() const { return divided(omega, units.scales); }

Graph Result::partial_correlation() const {
  std::vector<double> roots(omega.rows);
  for (Index i = 0; i < omega.rows; ++i)
    roots[i] = std::sqrt(omega.value[diagonal_place(omega, i)]);
  Graph graph = divided(omega, roots);
  for (double& value : graph.value) value = -value;
  for (Index i = 0; i < omega.rows; ++i) graph.value[diagonal_place(omega, i)] = 1;
  return graph;
}

Result solve(const Data& data, double l1, const Options& options,
             const std::optional<GraphView>& warm_start) {
  Job job(options);
  job.require_same({&l1, 1}, "the penalties");
  require_nonnegative("l1", l1);
  const Table table = checked_table(job, data, options);
  job.together([&] {
    if (warm_start) check_graph(*warm_start, table.variables(), "warm_start");
  });
  job.require_same(warm_start.value_or(GraphView{}).value, "the starting values");
  Solver solver(job, table, options);
  if (warm_start) solver.start_from(*warm_start);
  return solver.solve_last(l1);
}

std::vector<Result> path(const Data& data, std::span<const double> penalties,
                         const Options& options) {
  Job job(options);
  job.require_same(penalties, "the penalties");
  check_count(std::ssize(penalties));
  for (const double l1 : penalties) require_nonnegative("l1", l1);
  Solver solver(job, checked_table(job, data, options), options);
  require_bounded(solver.problem(), std::ranges::min(penalties));  // Before any work is lost.
  return solve_each(solver, penalties);
}

std::vector<Result> path(const Data& data, Ladder ladder, const Options& options) {
  Job job(options);
  job.require_same(std::vector<double>{static_cast<double>(ladder.count), ladder.last_ratio},
                   "the penalties");
  check_count(ladder.count);
  if (std::isnan(ladder.last_ratio) || ladder.last_ratio <= 0 || ladder.last_ratio > 1) {
    reject("last_ratio is ", ladder.last_ratio, ", but must be above 0 and at most 1");
  }
  Solver solver(job, checked_table(job, data, options), options);
  std::vector<double> penalties{solver.largest_penalty()};
  for (int step = 1; step < ladder.count; ++step) {
    const double fall = std::pow(ladder.last_ratio, step / (ladder.count - 1.0));
    penalties.push_back(job.largest(penalties[0] * fall));
  }
  return solve_each(solver, penalties);
}

double score(GraphView omega, const Units& units, const Data& data, const Options& options) {
  Job job(options);
  const Table table = checked_table(job, data, options);
  Scaling scaling;
  job.together([&] {
    check_graph(omega, table.variables(), "omega");
    scaling = scaling_in(units, table.variables());
  });
  job.require_same(omega.value, "the models");
  const Form form = table.covariance() != nullptr ? Form::kCov : Form::kObs;
  double total = -loss(job, *make_multiplier(job, table, scaling, form), scaling, omega);
  for (Index i = 0; i < table.variables(); ++i) {
    if (scaling.is_isolated(i)) continue;
    total -= std::log(units.scales[i]) + (std::log(2 * std::numbers::pi) / 2);
  }
  return total;
}

}  // namespace longgrain::concord
