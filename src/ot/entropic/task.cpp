#include "ot/entropic/task.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.hpp"
#include "ot/entropic/annealing.hpp"
#include "ot/warm_start.hpp"

namespace longgrain::ot::entropic {
namespace {

constexpr double kDefaultTol = 1e-6;
constexpr Index kDefaultMaxIter = 100'000;

void read_warm_side(Side& side, const std::vector<double>& potentials, const char* name) {
  check_potentials(potentials, side.size(), name);
  for (Index k = 0; k < side.size(); ++k) side.potential[k] = {potentials[k]};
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

}  // namespace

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
  if (const Result* warm = options.warm_start) {
    read_warm_side(rows, warm->u, "u");
    read_warm_side(columns, warm->v, "v");
  }
  return task;
}

// Only nodes with mass count as partners. A side that is not exact can shun its dear nodes, so only
// the least of its minima is a constant of the problem.
Potentials find_minima(const Dual& dual, const Transform& for_rows, const Transform& for_columns) {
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
  Potentials minima;
  minima.u = for_rows(as_partners(std::vector<double>(dual.columns.size()), dual.columns));
  level(minima.u, dual.rows);
  minima.v = for_columns(as_partners(minima.u, dual.rows));
  level(minima.v, dual.columns);
  return minima;
}

Result solve_task(Task task, const CostRows& cost, Potentials minima, const Options& options,
                  Context& context) {
  context.monitor.set_default_max_iter(kDefaultMaxIter);
  Dual& dual = task.dual;
  offset_huge_minima(dual.rows, minima.u, dual.eps);
  offset_huge_minima(dual.columns, minima.v, dual.eps);
  RowPasses passes(less_offsets(cost, dual.rows.offset, dual.columns.offset), context);
  const Survey survey = make_survey(dual, std::move(minima), task.tolerance, passes);
  Result result = anneal(std::move(dual), options.warm_start != nullptr, survey,
                         options.tol.value_or(kDefaultTol), passes);
  if (!std::isfinite(result.value)) {
    reject("the objective overflows float64; scale cost or the weights toward 1");
  }
  return result;
}

}  // namespace longgrain::ot::entropic
