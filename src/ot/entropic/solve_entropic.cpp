// Between the caller's terms and the solver's, which may be transposed.
#include "ot/entropic/solve_entropic.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "base/text.hpp"
#include "ot/cost/dense_input.hpp"
#include "ot/cost/passes.hpp"
#include "ot/entropic/annealing.hpp"
#include "ot/report.hpp"
#include "ot/warm_start.hpp"

namespace longgrain::ot {
namespace {

using namespace entropic;

constexpr double kDefaultTol = 1e-6;
constexpr Index kDefaultMaxIter = 100'000;

struct Task {
  Dual dual;
  double tolerance;  // The share of the mass that rounding in the weights may leave unmoved.
};

Task read_task(const Weights& weights, double eps, const Options& options) {
  Task task{{Side(weights.a), Side(weights.b), eps},
            std::clamp(8 * options.weight_precision, 16 * kEpsilon, 2e-3)};
  auto& [rows, columns, own_eps, mass, partial] = task.dual;
  if (options.unbalanced) {
    rows.tau = options.unbalanced->rows;
    columns.tau = options.unbalanced->columns;
  }
  if (options.mass) {
    partial = true;
    mass = checked_mass(*options.mass, weights, options.weight_precision);
    rows.capped = *mass < rows.total * (1 - (4 * kEpsilon));
    columns.capped = *mass < columns.total * (1 - (4 * kEpsilon));
  } else if (rows.is_exact() && columns.is_exact()) {
    const double mismatch = std::abs(1 - (columns.total / rows.total));
    if (mismatch > 4 * kEpsilon) {  // Throws if rounding cannot explain it.
      make_masses(weights.a, rows.size(), weights.b, columns.size(), options.weight_precision);
    }
    task.tolerance += 2 * mismatch;
    mass = columns.total = rows.total;
    columns.log_total = rows.log_total;
  }
  return task;
}

void read_warm_side(Side& side, const std::vector<double>& potentials, const char* name) {
  check_potentials(potentials, side.size(), name);
  for (Index k = 0; k < side.size(); ++k) side.potential[k] = {potentials[k]};
}

// Only nodes with mass count as partners. A side that is not exact can shun its dear nodes, so only
// the least of its minima is a constant of the problem.
Potentials find_minima(const CostSource& cost, const Dual& dual, Context& context) {
  const auto as_partners = [](std::vector<double> values, const Side& side) {
    for (Index k = 0; k < side.size(); ++k) {
      if (side.share[k] == 0 || values[k] >= kLargestCost) values[k] = kAbsent;
    }
    return values;
  };
  const auto level = [](std::vector<double>& values, const Side& side) {
    if (side.is_exact()) return;
    double least = kInfinity;
    for (Index k = 0; k < side.size(); ++k)
      least = side.share[k] > 0 ? std::min(least, values[k]) : least;
    std::ranges::fill(values, least);
  };
  const std::span<const double> offsets = cost.row_offsets();
  const std::vector<double> zeros(dual.columns.size());
  Potentials minima;
  minima.u = row_transform(cost, as_partners(zeros, dual.columns), context);
  std::ranges::transform(minima.u, offsets, minima.u.begin(), std::plus{});
  level(minima.u, dual.rows);
  std::vector<double> less_offsets = as_partners(minima.u, dual.rows);
  std::ranges::transform(less_offsets, offsets, less_offsets.begin(), std::minus{});
  minima.v = column_transform(cost, less_offsets, context);
  level(minima.v, dual.columns);
  return minima;
}

// Beside a minimum of 1e32, not even a wide potential has digits left for eps.
void offset_huge_minima(Side& side, std::vector<double>& minima, double eps) {
  for (Index k = 0; k < side.size() && side.is_exact(); ++k) {
    if (std::abs(minima[k]) * kEpsilon < eps || minima[k] >= kLargestCost / 2) continue;
    side.offset.resize(side.size());
    side.offset[k] = std::exchange(minima[k], 0);
    side.potential[k] += -side.offset[k];
  }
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
  context.monitor.set_default_max_iter(kDefaultMaxIter);
  const Weights weights(a, cost.rows, b, cost.columns);
  auto [dual, tolerance] = read_task(weights, eps, options);
  const auto [source, transposed] = read_dense_input(cost, context);
  if (const Result* warm = options.warm_start) {
    read_warm_side(dual.rows, warm->u, "u");
    read_warm_side(dual.columns, warm->v, "v");
  }
  if (transposed) std::swap(dual.rows, dual.columns);

  Potentials minima = find_minima(*source, dual, context);
  offset_huge_minima(dual.rows, minima.u, eps);
  offset_huge_minima(dual.columns, minima.v, eps);
  const CostRows rows = rows_of(source->matrix());
  RowPasses passes(less_offsets(rows, dual.rows.offset, dual.columns.offset), context);
  Survey survey;
  try {
    survey = make_survey(dual, std::move(minima), tolerance, passes);
  } catch (const Shortfall& shortfall) {
    throw report_shortfall(shortfall, *source, weights, transposed, options.mass);
  }
  Result result = anneal(dual, options.warm_start != nullptr, survey,
                         options.tol.value_or(kDefaultTol), passes);
  if (!std::isfinite(result.value)) {
    reject("the objective overflows float64; scale cost or the weights toward 1");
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

Result solve_entropic(const CloudPair& /*clouds*/, std::span<const double> /*a*/,
                      std::span<const double> /*b*/, double /*eps*/, const Options& /*options*/,
                      Context& /*context*/) {
  throw std::invalid_argument("reg is Entropic, which needs the cost matrix");
}

}  // namespace longgrain::ot
