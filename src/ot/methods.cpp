#include "ot/methods.hpp"

#include <utility>

#include "ot/drot/cpu_dense_iterate.hpp"
#include "ot/drot/penalised_dense_iterate.hpp"
#include "ot/drot/solve_dense.hpp"
#include "ot/drot/solve_penalised.hpp"
#include "ot/drot/solve_sparse.hpp"
#include "ot/exact/assignment.hpp"
#include "ot/exact/coarse_to_fine.hpp"
#include "ot/exact/solve_exact.hpp"
#include "ot/penalty/capacity_check.hpp"

namespace longgrain::ot {
namespace {

constexpr double kDefaultTol = 1e-4;
constexpr Index kDefaultMaxIter = 1'000'000;

template <class T>
Solution run_dense(const Problem& problem, const DenseCost<T>* matrix,
                   const MakeIterate& make_iterate, std::optional<Start> start, double tol,
                   Context& context) {
  const Penalty none({}, {problem.rows(), problem.columns()}, problem.rows(), 1, false);
  const Penalty& penalty = problem.penalty != nullptr ? *problem.penalty : none;
  std::unique_ptr<DenseIterate> iterate;
  if (make_iterate) {
    iterate = make_iterate(problem, penalty, context);
  } else if (matrix != nullptr && problem.penalty == nullptr) {
    iterate = std::make_unique<CpuDenseIterate<T>>(*matrix, problem, context);
  } else {
    iterate = std::make_unique<PenalisedDenseIterate<T>>(problem, penalty, context);
  }
  return solve_dense(problem, *iterate, std::move(start), tol, context);
}

}  // namespace

template <class T>
Solved run_method(const Problem& problem, const DenseCost<T>* matrix,
                  const MakeIterate& make_iterate, std::optional<Start> start,
                  const Options& options, Context& context) {
  if (options.method == Method::kAuto && problem.penalty == nullptr) {
    if (matrix != nullptr && !start) {
      if (auto matching = try_assignment(*matrix, problem, options.tol, context))
        return {std::move(*matching), "exact"};
    }
    if (!start) start = coarse_start(problem, context, options.tol.value_or(0));
    return {solve_exact(problem, std::move(*start), options.tol, context), "exact"};
  }
  const double tol = options.tol.value_or(kDefaultTol);
  context.monitor.set_default_max_iter(kDefaultMaxIter);
  if (problem.penalty != nullptr && problem.penalty->has_capacity())
    check_node_capacities(problem, context);
  if (options.method == Method::kDrotDense) {
    return {run_dense(problem, matrix, make_iterate, std::move(start), tol, context), "drot-dense"};
  }
  if (!start) start = coarse_start(problem, context, tol);
  if (problem.penalty == nullptr)
    return {solve_sparse(problem, std::move(*start), tol, context), "drot"};
  const bool use_newton =
      options.method == Method::kAuto && problem.penalty->is_quadratic() && !options.mass;
  return solve_penalised(problem, std::move(*start), tol, use_newton, context);
}

template Solved run_method(const Problem&, const DenseCost<float>*, const MakeIterate&,
                           std::optional<Start>, const Options&, Context&);
template Solved run_method(const Problem&, const DenseCost<double>*, const MakeIterate&,
                           std::optional<Start>, const Options&, Context&);

}  // namespace longgrain::ot
