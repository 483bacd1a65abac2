// Between the caller's terms and the solver's, which may be transposed.
#include "ot/entropic/solve_entropic.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.hpp"
#include "ot/cost/dense_input.hpp"
#include "ot/cost/passes.hpp"
#include "ot/entropic/annealing.hpp"
#include "ot/report.hpp"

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
  auto& [rows, columns, own_eps, mass] = task.dual;
  if (options.unbalanced) {
    rows.tau = options.unbalanced->rows;
    columns.tau = options.unbalanced->columns;
  }
  if (options.mass) {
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

void read_warm_side(Side& side, const std::vector<double>& potentials, double shift,
                    const char* name) {
  if (std::ssize(potentials) != side.size()) {
    reject("warm_start's ", name, " has ", potentials.size(), " entries, but this problem needs ",
           side.size());
  }
  for (Index k = 0; k < side.size(); ++k) {
    if (!(std::abs(potentials[k]) < kLargestCost)) {
      reject("warm_start's ", name, "[", k, "] is ", potentials[k],
             ", but must be finite and under ", kLargestCost, " in size");
    }
    side.potential[k] = Wide{potentials[k]} += shift;
  }
}

// Only nodes with mass count as partners.
Potentials find_minima(const CostSource& cost, const Dual& dual, Context& context) {
  const auto without_massless = [](std::vector<double> values, const Side& side) {
    for (Index k = 0; k < side.size(); ++k) {
      if (side.share[k] == 0 || values[k] >= kLargestCost) values[k] = kAbsent;
    }
    return values;
  };
  const std::vector<double> zeros(dual.columns.size());
  Potentials minima;
  minima.u = row_transform(cost, without_massless(zeros, dual.columns), context);
  minima.v = column_transform(cost, without_massless(minima.u, dual.rows), context);
  for (Index i = 0; i < dual.rows.size(); ++i) minima.u[i] += cost.row_offsets()[i];
  return minima;
}

Infeasible report_shortfall(const Shortfall& shortfall, const CostSource& cost, Weights weights,
                            bool transposed, std::optional<double> mass) {
  Masses masses{{std::move(weights.a)}, {std::move(weights.b)}};
  masses.total_units = 1;
  if (transposed) std::swap(masses.rows, masses.columns);
  Infeasible error = report_blocked(Problem(cost, masses), shortfall.blocked, transposed);
  if (!mass || shortfall.moved_share == 1) return error;
  return {concat("mass is ", *mass, ", but the allowed pairs cannot carry that much: at most ",
                 *mass * shortfall.moved_share),
          error.rows(), error.columns()};
}

// A side that moves all its mass was solved as exact, so its potentials are free of a constant.
void move_constants_to_price(Result& result, const Dual& dual) {
  for (const auto& [side, potentials] :
       {std::pair{&dual.rows, &result.u}, {&dual.columns, &result.v}}) {
    if (side->capped) continue;
    const double highest = std::ranges::max(*potentials);
    for (double& potential : *potentials) potential -= highest;
    result.mass_price += highest;
  }
}

void transpose(Result& result, EntropicPlan& plan) {
  result.u.swap(result.v);
  plan.u.swap(plan.v);
  plan.row_shift.swap(plan.column_shift);
  for (EntropicPlan::Entry& entry : plan.extra) std::swap(entry.row, entry.column);
  std::ranges::stable_sort(plan.extra, {}, &EntropicPlan::Entry::row);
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
    const double price = options.mass && std::isfinite(warm->mass_price) ? warm->mass_price : 0;
    read_warm_side(dual.rows, warm->u, transposed ? price : 0, "u");
    read_warm_side(dual.columns, warm->v, transposed ? 0 : price, "v");
  }
  if (transposed) std::swap(dual.rows, dual.columns);

  RowPasses passes(rows_of(source->matrix()), context);
  Survey survey;
  try {
    survey = make_survey(dual, find_minima(*source, dual, context), tolerance, passes);
  } catch (const Shortfall& shortfall) {
    throw report_shortfall(shortfall, *source, weights, transposed, options.mass);
  }
  Result result = anneal(dual, options.warm_start != nullptr, survey,
                         options.tol.value_or(kDefaultTol), passes);
  if (!std::isfinite(result.value)) {
    reject("the objective overflows float64; scale cost or the weights toward 1");
  }
  if (options.mass) move_constants_to_price(result, dual);
  if (result.entropic_plan) {
    result.entropic_plan->cost_checksum = passes.checksum(transposed);
    if (transposed) transpose(result, *result.entropic_plan);
  }
  return result;
}

template Result solve_entropic(MatrixView<float>, std::span<const double>, std::span<const double>,
                               double, const Options&, Context&);
template Result solve_entropic(MatrixView<double>, std::span<const double>, std::span<const double>,
                               double, const Options&, Context&);

}  // namespace longgrain::ot
