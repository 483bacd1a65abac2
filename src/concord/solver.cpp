// Most of W stays 0. So we descend on a working set, and then look at every other pair in a full
// pass. The pass either proves the minimum, or names the pairs to take in.
#include "concord/solver.hpp"

#include <cmath>

#include "base/checks.hpp"
#include "base/summation.hpp"
#include "base/text.hpp"
#include "concord/restriction.hpp"

namespace longgrain::concord {
namespace {

constexpr double kDefaultTol = 1e-8;
constexpr Index kDefaultMaxIter = 50'000;
constexpr double kRoughTol = 1e-3;
constexpr double kFairTol = 1e-4;
constexpr double kFinestTol = 1e-10;  // Until the set is complete, as less may be out of reach.

// As shares of l1. A pair that is nearly an edge joins the set, since it may soon be one, and a
// pass costs far more than a pair. The pass looks further, for the next penalty of a path.
constexpr double kNearly = 0.9;
constexpr double kLookAhead = 0.75;
constexpr int kRoundsThatDrop = 3;  // After these the set only grows, so the rounds must end.

Problem make_problem(Job& job, const Table& table, const Options& options) {
  // The diagonal is always in the working set, so no penalty can help if this fails.
  job.require_memory(static_cast<double>(table.variables()) * kBytesForEachEntry,
                     concat("a graph of ", table.variables(), " variables"), "use fewer columns");
  Scaling scaling = measure(job, table, options.standardize, options.isolate_constant);
  job.require_same(scaling.units.means, "the data");
  job.require_same(scaling.units.scales, "the data");
  job.require_same(scaling.variances, "the data");
  auto s = make_multiplier(job, table, scaling, options.form);
  return {&job, table, std::move(scaling), Weights(options.weights), options.l2, std::move(s)};
}

}  // namespace

Table checked_table(Job& job, const Data& data, const Options& options) {
  require_nonnegative("l2", options.l2);
  Table table = Table::checked(job, data, options);
  job.together([&] { Weights(options.weights).check(job.context(), table.variables()); });
  return table;
}

double loss(Job& job, const Multiplier& s, const Scaling& scaling, GraphView w) {
  std::vector<double> product(w.value.size());
  Restriction(job, s, w, false).multiply(w.value, product);
  AccurateSum sum;
  for (Index row = 0; row < w.rows; ++row) {
    if (scaling.is_isolated(row)) continue;
    for (Index at = w.row_start[row]; at < w.row_start[row + 1]; ++at) {
      sum.add(w.value[at] * product[at] / 2);
      if (w.column[at] == row) sum.add(-std::log(w.value[at]));
    }
  }
  return job.largest(sum.value());  // Two machines' logarithms may differ in the last bit.
}

Solver::Solver(Job& job, const Table& table, const Options& options)
    : problem_(make_problem(job, table, options)),
      tol_(options.controls.tol.value_or(kDefaultTol)),
      max_iter_(options.controls.max_iter.value_or(kDefaultMaxIter)),
      set_(diagonal_start(problem_)) {}

void Solver::start_from(GraphView earlier) {
  set_ = concord::start_from(problem_, earlier);
  candidates_.clear();
  outside_ = std::numeric_limits<double>::infinity();
}

double Solver::largest_penalty() {
  require_bounded(problem_, 1);
  const Outcome outcome = run(std::numeric_limits<double>::max(), 0, std::max(tol_, kFinestTol));
  // If no pair can ever be an edge, or time has run out, any penalty will do.
  const bool is_known = outcome.status == Status::kConverged && outside_ > 0;
  return is_known ? round_up(outside_) : 1;
}

Result Solver::solve(double l1, double least_tol) {
  require_bounded(problem_, l1);
  return result_of(l1, run(l1, kLookAhead * l1, std::max(tol_, least_tol)));
}

Result Solver::solve_last(double l1) {
  require_bounded(problem_, l1);
  return result_of(l1, run(l1, kNearly * l1, tol_));
}

Result Solver::result_of(double l1, const Outcome& outcome) {
  const auto [status, iterations, residual] = outcome;
  Result result{without_zeros(set_.w),  l1,
                objective(l1),          residual,
                problem_.scaling.units, {.status = status, .iterations = iterations}};
  close_summary(result.summary, concat("ista-", problem_.s->name()), problem_.job->context());
  return result;
}

Outcome Solver::run(double l1, double floor, double tol) {
  Index iterations = 0;
  Index latest = 0;
  for (int round = 0;; ++round) {
    const Goal goal{l1, std::max(tol, useful_tol(l1, round, latest)), max_iter_ - iterations};
    prepare_round(l1, round < kRoundsThatDrop);
    const Outcome outcome = descend(problem_, set_, goal);
    iterations += latest = outcome.iterations;
    if (outcome.iterations > 0) outside_ = std::numeric_limits<double>::infinity();
    if (outcome.status != Status::kConverged) return {outcome.status, iterations, outcome.residual};
    if (outside_ > l1 && !survey(floor)) return {Status::kTimeLimit, iterations, outcome.residual};
    if (outside_ <= l1 && outcome.residual <= tol) {
      return {Status::kConverged, iterations, outcome.residual};
    }
  }
}

// While edges are missing, the last digits of the others are not worth finding: if many are, or if
// the latest descent cost more than the further pass that this may take.
double Solver::useful_tol(double l1, int round, Index latest_iterations) const {
  if (outside_ <= l1) return 0;
  const Index missing = std::ranges::count_if(
      candidates_, [&](const Candidate& candidate) { return candidate.urgency > l1; });
  const Index size = std::ssize(set_.w.value);
  if (round < kRoundsThatDrop && 4 * missing > size) return kRoughTol;
  const bool is_pass_cheap = latest_iterations > set_.w.rows * set_.w.rows / size;
  return missing > 0 && is_pass_cheap ? kFairTol : kFinestTol;
}

void Solver::prepare_round(double l1, bool may_drop) {
  const double entry = kNearly * l1;
  const double exit = may_drop ? entry : 0;
  const auto is_taken = [&](const Candidate& candidate) { return candidate.urgency > entry; };
  const auto grown = set_.w.value.size() + (2 * std::ranges::count_if(candidates_, is_taken));
  set_ = revise(problem_, set_, candidates_, entry, exit);
  std::erase_if(candidates_, is_taken);
  if (set_.w.value.size() < grown) outside_ = std::max(outside_, exit);
}

bool Solver::survey(double floor) {
  Job& job = *problem_.job;
  job.context().monitor.enter_stage("checking all pairs");
  Shortlist list(set_.w.view(), problem_.weights, floor);
  const Graph w = without_zeros(set_.w);
  if (!problem_.s->survey(w.view(), list)) return false;
  candidates_ = list.merge(job);
  outside_ = floor;
  for (const Candidate& candidate : candidates_) outside_ = std::max(outside_, candidate.urgency);
  return true;
}

double Solver::objective(double l1) const {
  const Graph& w = set_.w;
  AccurateSum sum;
  for (Index row = 0; row < w.rows; ++row) {
    if (problem_.scaling.is_isolated(row)) continue;
    for (Index at = w.row_start[row]; at < w.row_start[row + 1]; ++at) {
      const double value = w.value[at];
      if (value == 0) continue;
      sum.add(value * set_.gradient[at] / 2);
      sum.add(w.column[at] == row ? -std::log(value)
                                  : l1 * problem_.weights(row, w.column[at]) * std::abs(value));
    }
  }
  return sum.value();
}

}  // namespace longgrain::concord
