#include "ot/masses.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "base/summation.hpp"
#include "base/text.hpp"

namespace longgrain::ot {
namespace {

// Wide enough for weights that were normalised in float32 and widened afterwards.
constexpr double kTotalsTolerance = 1e-6;
constexpr double kFloat16Tolerance = 2e-3;

std::vector<double> checked_weights(std::span<const double> weights, Index count, const char* name,
                                    const char* side) {
  if (weights.empty()) return std::vector<double>(count, 1 / static_cast<double>(count));
  if (std::ssize(weights) != count) {
    reject(name, " has ", weights.size(), " weights, but cost has ", count, " ", side);
  }
  for (Index k = 0; k < count; ++k) {
    if (!std::isfinite(weights[k]) || weights[k] < 0) {
      reject(name, "[", k, "] is ", weights[k], ", but a weight must be finite and at least 0");
    }
  }
  return {weights.begin(), weights.end()};
}

double checked_total(std::span<const double> weights, const char* name) {
  const double total = accurate_sum(weights);
  if (total == 0) {
    reject(name, "[0] to ", name, "[", weights.size() - 1,
           "] are all 0, but the total mass must be positive");
  }
  if (!std::isnormal(total)) {
    reject(name, " has a total mass that float64 cannot hold; scale the weights toward 1");
  }
  return total;
}

// Scaling by a power of two loses nothing, so whole-number weights give a whole-number plan.
void count_units(Marginal& marginal, double factor, int exponent) {
  const double scale = std::ldexp(1.0, -exponent);
  const double units_per_mass = std::ldexp(factor, kUnitBits);
  marginal.units.reserve(marginal.weights.size());
  for (const double weight : marginal.weights) {
    const auto units = static_cast<Units>(std::rint(weight * scale * units_per_mass));
    marginal.units.push_back(weight > 0 ? std::max<Units>(units, 1) : 0);
  }
}

bool is_uniform(const Marginal& marginal) {
  return std::ranges::adjacent_find(marginal.weights, std::not_equal_to{}) ==
         marginal.weights.end();
}

Units total_of(const Marginal& marginal) {
  return std::reduce(marginal.units.begin(), marginal.units.end());
}

double totals_tolerance(double precision) {
  return std::clamp(64 * precision, kTotalsTolerance, kFloat16Tolerance);
}

}  // namespace

void Marginal::set_shares(Units total) {
  shares.resize(units.size());
  std::ranges::transform(units, shares.begin(), [total](Units own) {
    return static_cast<double>(own) / static_cast<double>(total);
  });
}

Weights::Weights(std::span<const double> given_a, Index rows, std::span<const double> given_b,
                 Index columns)
    : a(checked_weights(given_a, rows, "a", "rows")),
      b(checked_weights(given_b, columns, "b", "columns")),
      total_a(checked_total(a, "a")),
      total_b(checked_total(b, "b")) {}

double checked_mass(double mass, const Weights& weights, double precision) {
  const double most = std::min(weights.total_a, weights.total_b);
  if (std::isnan(mass) || mass <= 0 || mass > most * (1 + totals_tolerance(precision))) {
    reject("mass is ", mass, ", but must be above 0 and at most the smaller total, ", most);
  }
  return mass >= most * (1 - (4 * kEpsilon)) ? most : mass;
}

Masses make_partial_masses(Weights weights, double mass, double precision) {
  mass = checked_mass(mass, weights, precision);
  for (std::vector<double>* side : {&weights.a, &weights.b}) {
    for (double& weight : *side) weight = std::min(weight, 2 * mass);
  }
  const double total_a = accurate_sum(weights.a);
  const double total_b = accurate_sum(weights.b);
  weights.a.push_back(std::max(0.0, total_b - mass));
  weights.b.push_back(std::max(0.0, total_a - mass));

  // The weights' rounding may hold back a share of the mass, but not of the border.
  const double share = mass / (total_a + weights.a.back());
  Masses masses = make_masses(weights.a, std::ssize(weights.a), weights.b, std::ssize(weights.b),
                              kEpsilon + (share * std::min(precision, kFloat16Tolerance / 8)));
  masses.bordered = true;
  return masses;
}

Masses make_masses(std::span<const double> a, Index rows, std::span<const double> b, Index columns,
                   double precision) {
  auto [row_weights, column_weights, total_a, total_b] = Weights(a, rows, b, columns);
  Masses masses;
  masses.rows.weights = std::move(row_weights);
  masses.columns.weights = std::move(column_weights);
  const double mismatch = std::abs(total_a - total_b) / std::max(total_a, total_b);
  if (mismatch > totals_tolerance(precision)) {
    reject("a sums to ", total_a, " and b sums to ", total_b,
           ", but the totals must be equal; divide each by its sum",
           a.empty() || b.empty() ? " (the side that was left out is uniform with total 1)" : "");
  }

  if (is_uniform(masses.rows) && is_uniform(masses.columns)) {
    // Exact ratios, so that 1/10 is three times 1/30 and the plan holds no specks of rounding.
    const Units each = (Units{1} << kUnitBits) / (rows * columns);
    masses.rows.units.assign(rows, each * columns);
    masses.columns.units.assign(columns, each * rows);
  } else {
    const int exponent = std::ilogb(total_a) + 1;
    count_units(masses.rows, 1, exponent);
    count_units(masses.columns, total_a / total_b, exponent);
    *std::ranges::max_element(masses.columns.units) +=
        total_of(masses.rows) - total_of(masses.columns);
  }
  masses.total_units = total_of(masses.rows);
  const auto total = static_cast<double>(masses.total_units);
  masses.rounding_units =
      static_cast<Units>(total * (std::min(8 * precision, kFloat16Tolerance) + (2 * mismatch))) +
      rows + columns;
  masses.rows.set_shares(masses.total_units);
  masses.columns.set_shares(masses.total_units);
  return masses;
}

}  // namespace longgrain::ot
