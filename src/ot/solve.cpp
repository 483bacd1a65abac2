#include "longgrain/ot/solve.hpp"

#include <memory>
#include <optional>
#include <utility>

#include "base/summation.hpp"
#include "base/text.hpp"
#include "ot/cost/bordered_cost.hpp"
#include "ot/cost/dense_input.hpp"
#include "ot/entropic/solve_entropic.hpp"
#include "ot/methods.hpp"
#include "ot/objective.hpp"
#include "ot/penalty/penalty.hpp"
#include "ot/report.hpp"
#include "ot/warm_start.hpp"

namespace longgrain::ot {
namespace {

void check_size(Index rows, Index columns) {
  constexpr double kBytesPerNode = 1200;  // The working set and all that is built on it.
  if (rows < 1 || columns < 1) {
    reject("cost is ", rows, " by ", columns, ", but needs at least one row and one column");
  }
  if (rows > kMaxNodes - columns) {
    reject("cost is ", rows, " by ", columns, ", but rows plus columns may be at most ", kMaxNodes);
  }
  require_memory(kBytesPerNode * static_cast<double>(rows + columns), "the working set",
                 "merge nearby rows or columns, and add up their weights");
}

// Of the summary, this and the next set only the status and the method.
template <class T>
Result solve_for_sparse_plan(MatrixView<T> matrix, std::span<const double> a,
                             std::span<const double> b, const Objective& objective,
                             const Options& options, Context& context) {
  Masses masses = options.mass
                      ? make_partial_masses({a, matrix.rows, b, matrix.columns}, *options.mass,
                                            options.weight_precision)
                      : make_masses(a, matrix.rows, b, matrix.columns, options.weight_precision);
  const double total_mass = accurate_sum(masses.rows.weights);
  auto [dense, transposed] = read_dense_input(
      matrix, context,
      {.may_transpose = !objective.couples_a_column(), .one_offset = options.mass.has_value()});
  if (transposed) std::swap(masses.rows, masses.columns);
  const Framing framing{transposed, options.mass};
  const Penalty::Shape inner{dense->rows(), dense->columns()};
  const DenseCost<T>* plain = options.mass ? nullptr : dense.get();
  std::unique_ptr<CostSource> cost = std::move(dense);
  if (options.mass) cost = std::make_unique<BorderedCost>(std::move(cost));

  Problem problem(*cost, masses);
  std::optional<Penalty> penalty;
  if (objective.needs_prox()) {
    problem.penalty = &penalty.emplace(objective, inner, problem.rows(), total_mass, transposed);
  }
  std::optional<Start> start;
  if (options.warm_start != nullptr)
    start = start_from_result(problem, *options.warm_start, framing, context);
  try {
    auto [solution, method] = run_method(problem, plain, std::move(start), options, context);
    const Status status = solution.status;
    Result result = report_solution(problem, std::move(solution), framing, context);
    result.summary = {.status = status, .method = method};
    return result;
  } catch (const Blocked& blocked) {
    throw report_blocked(problem, blocked, framing);
  }
}

template <class T>
Result solve_objective(MatrixView<T> matrix, std::span<const double> a, std::span<const double> b,
                       const Options& options, Context& context) {
  const Objective objective = read_objective(options, matrix.rows, matrix.columns, context);
  if (objective.entropic > 0) {
    Result result = solve_entropic(matrix, a, b, objective.entropic, options, context);
    result.summary.method = "sinkhorn";
    return result;
  }
  if (objective.surcharges.empty())
    return solve_for_sparse_plan(matrix, a, b, objective, options, context);
  const Buffer<double> sum = add_surcharges(matrix, objective.surcharges, context);
  Result result;
  try {
    result = solve_for_sparse_plan(row_major(sum.data(), matrix.rows, matrix.columns), a, b,
                                   objective, options, context);
  } catch (const Infeasible& error) {
    throw Infeasible(concat("with WeightedL1's W added, ", error.what()), error.rows(),
                     error.columns());
  }
  AccurateSum cost;
  for (Index i = 0; i < matrix.rows; ++i) {
    for (Index at = result.plan.row_start[i]; at < result.plan.row_start[i + 1]; ++at) {
      cost.add(result.plan.mass[at] * matrix(i, result.plan.column[at]));
    }
  }
  result.cost = cost.value();
  return result;
}

template <class T>
Result solve_matrix(MatrixView<T> matrix, std::span<const double> a, std::span<const double> b,
                    const Options& options) {
  Context context(options);
  check_size(matrix.rows, matrix.columns);
  if (matrix.data == nullptr) reject("cost has no data");
  Result result = solve_objective(matrix, a, b, options, context);
  result.summary.iterations = context.monitor.iterations();
  result.summary.seconds = context.monitor.seconds();
  result.summary.device = "cpu";
  result.summary.threads = context.team.threads_used();
  return result;
}

}  // namespace

Method parse_method(std::string_view name) {
  if (name == "auto") return Method::kAuto;
  if (name == "drot") return Method::kDrot;
  if (name == "drot-dense") return Method::kDrotDense;
  if (name == "sinkhorn") return Method::kSinkhorn;
  reject("method is '", name, "', but must be 'auto', 'drot', 'drot-dense' or 'sinkhorn'");
}

Result solve(MatrixView<double> cost, std::span<const double> a, std::span<const double> b,
             const Options& options) {
  return solve_matrix(cost, a, b, options);
}

Result solve(MatrixView<float> cost, std::span<const double> a, std::span<const double> b,
             const Options& options) {
  return solve_matrix(cost, a, b, options);
}

}  // namespace longgrain::ot
