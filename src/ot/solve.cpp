#include "longgrain/ot/solve.hpp"

#include <optional>
#include <utility>

#include "base/text.hpp"
#include "ot/cost/dense_input.hpp"
#include "ot/drot/cpu_dense_iterate.hpp"
#include "ot/drot/solve_dense.hpp"
#include "ot/drot/solve_sparse.hpp"
#include "ot/entropic/solve_entropic.hpp"
#include "ot/exact/assignment.hpp"
#include "ot/exact/coarse_to_fine.hpp"
#include "ot/exact/solve_exact.hpp"
#include "ot/objective.hpp"
#include "ot/report.hpp"
#include "ot/warm_start.hpp"

namespace longgrain::ot {
namespace {

constexpr double kDefaultDrotTol = 1e-4;
constexpr Index kDefaultDrotMaxIter = 1'000'000;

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

template <class T>
Solution run_method(const DenseCost<T>& cost, const Problem& problem, std::optional<Start> start,
                    const Options& options, Context& context) {
  const double drot_tol = options.tol.value_or(kDefaultDrotTol);
  if (options.method != Method::kAuto) context.monitor.set_default_max_iter(kDefaultDrotMaxIter);
  if (options.method == Method::kDrotDense) {
    CpuDenseIterate<T> iterate(cost, problem, context);
    return solve_dense(problem, iterate, std::move(start), drot_tol, context);
  }
  if (options.method == Method::kAuto && !start) {
    if (auto matching = try_assignment(cost, problem, context)) return std::move(*matching);
  }
  if (!start) start = coarse_start(problem, context);
  return options.method == Method::kDrot
             ? solve_sparse(problem, std::move(*start), drot_tol, context)
             : solve_exact(problem, std::move(*start), options.tol, context);
}

const char* method_used(Method method) {
  if (method == Method::kAuto) return "exact";
  return method == Method::kDrot ? "drot" : "drot-dense";
}

template <class T>
Result solve_matrix(MatrixView<T> matrix, std::span<const double> a, std::span<const double> b,
                    const Options& options) {
  Context context(options);
  check_size(matrix.rows, matrix.columns);
  if (matrix.data == nullptr) reject("cost has no data");
  const Objective objective = read_objective(options, matrix.rows, matrix.columns, context);
  if (objective.entropic > 0) {
    Result result = solve_entropic(matrix, a, b, objective.entropic, options, context);
    result.summary = {result.summary.status,
                      context.monitor.iterations(),
                      context.monitor.seconds(),
                      "sinkhorn",
                      "cpu",
                      context.team.threads_used()};
    return result;
  }
  if (objective.needs_prox() || !objective.surcharges.empty() || options.mass) {
    reject("this build cannot solve with that reg or mass");
  }
  Masses masses = make_masses(a, matrix.rows, b, matrix.columns, options.weight_precision);
  const auto [cost, transposed] = read_dense_input(matrix, context);
  if (transposed) std::swap(masses.rows, masses.columns);
  const Problem problem(*cost, masses);
  std::optional<Start> start;
  if (options.warm_start != nullptr) {
    start = start_from_result(problem, *options.warm_start, transposed, context);
  }
  try {
    Solution solution = run_method(*cost, problem, std::move(start), options, context);
    const Status status = solution.status;
    Result result = report_solution(problem, std::move(solution), transposed, context);
    result.summary = {.status = status,
                      .iterations = context.monitor.iterations(),
                      .seconds = context.monitor.seconds(),
                      .method = method_used(options.method),
                      .device = "cpu",
                      .threads = context.team.threads_used()};
    return result;
  } catch (const Blocked& blocked) {
    throw report_blocked(problem, blocked, transposed);
  }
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
