#include "ot/pipeline.hpp"

#include <optional>
#include <utility>

#include "base/summation.hpp"
#include "base/text.hpp"
#include "ot/cost/bordered_cost.hpp"
#include "ot/exact/coarse_to_fine.hpp"
#include "ot/penalty/penalty.hpp"
#include "ot/report.hpp"
#include "ot/warm_start.hpp"

namespace longgrain::ot {

namespace {

template <class T>
Solved solve_problem(const Problem& problem, const Source<T>& source, Framing framing,
                     const Options& options, Context& context) {
  if (source.shortcut && is_plain(options)) {
    if (options.warm_start != nullptr)
      check_warm_start(*options.warm_start, problem.rows(), problem.columns());
    return {source.shortcut(problem, context), "exact"};
  }
  std::optional<Start> start;
  if (options.warm_start != nullptr)
    start = start_from_result(problem, *options.warm_start, framing, context);
  const auto run = [&](const Problem& posed) {
    if (start && source.is_geometric && posed.penalty == nullptr) {
      start = better_of_coarse_and(std::move(*start), posed, context, options.tol.value_or(0));
    }
    return run_method(posed, source.matrix, source.make_iterate, std::move(start), options,
                      context);
  };
  if (!source.condensed) return run(problem);
  const Condensed& condensed = *source.condensed;
  const Masses masses = condensed.condense(*problem.masses);
  if (start) start = condensed.condense(*start);
  Problem smaller(*condensed.cost, masses);
  std::optional<Penalty> penalty;
  if (problem.penalty != nullptr) {
    smaller.penalty =
        &penalty.emplace(problem.penalty->on_rows(condensed.row_class, smaller.columns()));
  }
  Solved solved = run(smaller);
  return {condensed.expand(std::move(solved.solution), *problem.masses), solved.method};
}

}  // namespace

void check_size(Index rows, Index columns, Index working_nodes) {
  constexpr double kBytesPerNode = 200;          // The masses, the potentials and the plan.
  constexpr double kBytesPerWorkingNode = 1000;  // The working set and all that is built on it.
  if (rows < 1 || columns < 1) {
    reject("cost is ", rows, " by ", columns, ", but needs at least one row and one column");
  }
  if (rows > kMaxNodes - columns) {
    reject("cost is ", rows, " by ", columns, ", but rows plus columns may be at most ", kMaxNodes);
  }
  require_memory((kBytesPerNode * static_cast<double>(rows + columns)) +
                     (kBytesPerWorkingNode * static_cast<double>(working_nodes)),
                 "the working set", "merge nearby rows or columns, and add up their weights");
}

Masses masses_for(std::span<const double> a, Index rows, std::span<const double> b, Index columns,
                  const Options& options) {
  if (!options.mass) return make_masses(a, rows, b, columns, options.weight_precision);
  return make_partial_masses({a, rows, b, columns}, *options.mass, options.weight_precision);
}

template <class T>
Result solve_source(Source<T> source, Masses masses, const Objective& objective,
                    const Options& options, Context& context) {
  std::unique_ptr<CostSource>& cost = source.cost;
  const bool transposed = source.transposed;
  const double total_mass = accurate_sum(masses.rows.weights);
  if (transposed) std::swap(masses.rows, masses.columns);
  const Framing framing{transposed, options.mass};
  const Penalty::Shape inner{cost->rows(), cost->columns()};
  if (options.mass) {
    cost = std::make_unique<BorderedCost>(std::move(cost));
    source.matrix = nullptr;
    if (source.condensed) source.condensed->add_border();
  }
  Problem problem(*cost, masses);
  std::optional<Penalty> penalty;
  if (objective.needs_prox()) {
    problem.penalty = &penalty.emplace(objective, inner, problem.rows(), total_mass, transposed);
  }
  try {
    auto [solution, method] = solve_problem(problem, source, framing, options, context);
    const Status status = solution.status;
    Result result = report_solution(problem, std::move(solution), framing, context);
    result.summary = {.status = status, .method = method};
    return result;
  } catch (const Blocked& blocked) {
    throw report_blocked(problem, blocked, framing);
  }
}

template Result solve_source(Source<float>, Masses, const Objective&, const Options&, Context&);
template Result solve_source(Source<double>, Masses, const Objective&, const Options&, Context&);

Result with_summary(Result result, const Context& context) {
  result.summary.iterations = context.monitor.iterations();
  close_summary(result.summary, result.summary.method, context);
  return result;
}

}  // namespace longgrain::ot
