// Between the caller's matrix and the solver's, which may be transposed.
#include "ot/entropic/solve_entropic.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "base/text.hpp"
#include "ot/cost/dense_input.hpp"
#include "ot/cost/passes.hpp"
#include "ot/entropic/survey.hpp"
#include "ot/entropic/task.hpp"
#include "ot/report.hpp"

namespace longgrain::ot {
namespace {

using namespace entropic;

Potentials minima_of(const CostSource& cost, const Dual& dual, Context& context) {
  Potentials minima;
  minima.u =
      row_transform(cost, as_partners(std::vector<double>(cost.columns()), dual.columns), context);
  std::ranges::transform(minima.u, cost.row_offsets(), minima.u.begin(), std::plus{});
  level_minima(minima.u, dual.rows);
  std::vector<double> partners = as_partners(minima.u, dual.rows);
  std::ranges::transform(partners, cost.row_offsets(), partners.begin(), std::minus{});
  minima.v = column_transform(cost, partners, context);
  level_minima(minima.v, dual.columns);
  return minima;
}

Infeasible report_shortfall(const Shortfall& shortfall, const CostSource& cost, Weights weights,
                            bool transposed, std::optional<double> mass) {
  Masses masses{{std::move(weights.a)}, {std::move(weights.b)}};
  masses.total_units = 1;
  if (transposed) std::swap(masses.rows, masses.columns);
  Infeasible error = report_blocked(Problem(cost, masses), shortfall.blocked, {transposed});
  if (!mass || shortfall.moved_share == 1) return error;
  return {concat("mass is ", *mass, ", but the allowed pairs cannot carry that much: at most ",
                 *mass * shortfall.moved_share),
          error.rows(), error.columns()};
}

void transpose(Result& result, EntropicPlan& plan) {
  result.u.swap(result.v);
  plan.u.swap(plan.v);
  plan.row_shift.swap(plan.column_shift);
  plan.row_offset.swap(plan.column_offset);
  for (EntropicPlan::Entry& entry : plan.extra) std::swap(entry.row, entry.column);
  std::ranges::sort(plan.extra, {}, &EntropicPlan::Entry::row);
}

}  // namespace

template <class T>
Result solve_entropic(MatrixView<T> cost, std::span<const double> a, std::span<const double> b,
                      double eps, const Options& options, Context& context) {
  const Weights weights(a, cost.rows, b, cost.columns);
  Task task = read_task(weights, eps, options);
  const auto [source, transposed] = read_dense_input(cost, context);
  if (transposed) std::swap(task.dual.rows, task.dual.columns);

  Potentials minima = minima_of(*source, task.dual, context);
  const CostRows rows = rows_of(source->matrix());
  Result result;
  try {
    result = solve_task(std::move(task), rows, std::move(minima), options, context);
  } catch (const Shortfall& shortfall) {
    throw report_shortfall(shortfall, *source, weights, transposed, options.mass);
  }
  if (result.entropic_plan) {
    result.entropic_plan->cost_checksum = checksum(rows, transposed, context);
    if (transposed) transpose(result, *result.entropic_plan);
  }
  return result;
}

template Result solve_entropic(MatrixView<float>, std::span<const double>, std::span<const double>,
                               double, const Options&, Context&);
template Result solve_entropic(MatrixView<double>, std::span<const double>, std::span<const double>,
                               double, const Options&, Context&);

}  // namespace longgrain::ot
