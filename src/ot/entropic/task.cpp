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

std::vector<double> as_partners(std::vector<double> values, const Side& side) {
  for (Index k = 0; k < side.size(); ++k) {
    if (side.share[k] == 0 || values[k] >= kLargestCost) values[k] = kAbsent;
  }
  return values;
}

void level_minima(std::vector<double>& minima, const Side& side) {
  if (side.is_exact()) return;
  double least = kInfinity;
  for (Index k = 0; k < side.size(); ++k)
    least = side.share[k] > 0 ? std::min(least, minima[k]) : least;
  std::ranges::fill(minima, least);
}

// Each minimum is the negative of a largest exponent.
Potentials finite_minima(const CostRows& cost, const Dual& dual, Context& context) {
  RowPasses passes(cost, context);
  const Kernels& kernels = passes.kernels();
  const Index n = cost.columns;
  const std::vector<double> zeros(n);
  const std::vector<double> partners = as_partners(zeros, dual.columns);
  const bool all_are_partners = partners == zeros;
  Potentials minima{std::vector<double>(cost.rows), std::vector<double>(n, kLargestCost)};
  std::vector peaks(passes.parts(), std::vector<double>(n, -kLargestCost));
  passes.for_each_row([&](const RowPasses::Row& row) {
    const double least =
        -kernels.exponents(row.cost, 0, zeros.data(), partners.data(), row.work, n);
    minima.u[row.index] = least;
    if (dual.rows.share[row.index] == 0) return;
    if (!all_are_partners) kernels.exponents(row.cost, 0, zeros.data(), zeros.data(), row.work, n);
    kernels.raise_peaks(row.work, dual.rows.is_exact() ? least : 0, peaks[row.part].data(), n);
  });
  level_minima(minima.u, dual.rows);
  const double level = dual.rows.is_exact() ? 0 : minima.u.front();
  for (const std::vector<double>& part : peaks) {
    for (Index j = 0; j < n; ++j) minima.v[j] = std::min(minima.v[j], -part[j] - level);
  }
  level_minima(minima.v, dual.columns);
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
                         options.tol.value_or(kDefaultTol), options.time_limit, passes);
  if (!std::isfinite(result.value)) {
    reject("the objective overflows float64; scale cost or the weights toward 1");
  }
  return result;
}

}  // namespace longgrain::ot::entropic
