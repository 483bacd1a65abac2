// With phi(u) = u on an exact or capped side and tau (1 - exp(-u / tau)) on a soft one, the bound
// is
//
//   a'phi(u) + b'phi(v) + mass * mass_price - eps sum_ij (G_ij - a_i b_j),
//
// where G_ij = a_i b_j exp((u_i + v_j + mass_price - C_ij) / eps). For a feasible X, the value less
// the bound is eps KL(X | G) plus a term for each side, none of them negative.
#include "ot/entropic/certificate.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace longgrain::ot::entropic {
namespace {

// A side that must move all its mass was solved as exact, so its potentials may have any sign.
void raise_origin(Side& side) {
  if (side.capped) return;
  side.origin =
      std::ranges::max(side.potential, [](Wide left, Wide right) { return left - right < 0; });
}

std::vector<double> callers_potentials(const Side& side, double eps) {
  constexpr double kPricedOut = 750;  // exp(-750) is 0.
  std::vector<double> values(side.size());
  for (Index k = 0; k < side.size(); ++k) {
    Wide height = side.potential[k];
    values[k] = rounded_down(height += Wide{-side.origin.high, -side.origin.low});
    if (side.capped) values[k] = std::min(values[k], 0.0);
    if (!side.is_soft()) continue;
    if (side.log_ratio[k] == -kInfinity) values[k] = kPricedOut * side.tau;
    if (side.tau < eps && std::isfinite(side.log_ratio[k]))
      values[k] = -side.tau * side.log_ratio[k];
    if (side.tau == 0) values[k] = 0;
  }
  return values;
}

struct SideTerms {
  double penalty = 0;
  double gap = 0;
};

SideTerms side_terms(const Side& side, std::span<const double> sums, double mass) {
  SideTerms terms;
  if (side.is_exact() || side.tau == 0) return terms;
  for (Index k = 0; k < side.size(); ++k) {
    const double marginal = mass * sums[k];
    if (side.capped) {
      const double unused = std::max(0.0, (side.total * side.share[k]) - marginal);
      terms.gap += unused * std::max(0.0, side.origin - side.potential[k]);
    } else if (side.share[k] > 0) {
      terms.penalty += side.tau * divergence(marginal, side.log_total + side.log_share[k]);
      terms.gap += side.tau * divergence(marginal, side.log_marginal(k));
    }
  }
  return terms;
}

// The bound itself, less its rounding error. The dual must be settled.
double lower_bound(const Dual& dual) {
  AccurateSum bound;
  double size = 0;
  const auto add = [&](double term) {
    bound.add(term);
    size += std::abs(term);
  };
  for (const Side* side : {&dual.rows, &dual.columns}) {
    for (Index k = 0; k < side->size(); ++k) {
      if (side->share[k] == 0 || side->tau == 0) continue;
      const double phi = side->is_soft() ? -side->tau * std::expm1(side->log_ratio[k])
                                         : side->potential[k] - side->origin;
      add(side->total * side->share[k] * phi);
    }
  }
  if (dual.mass) add(*dual.mass * dual.columns.origin.high);
  add(-dual.eps * std::exp(dual.rows.log_mass()));
  add(dual.eps * dual.rows.total * dual.columns.total);
  return bound.value() - (4 * kEpsilon * size);
}

Dual settled_at(double eps, Dual dual, RowPasses& passes) {
  dual.eps = std::max(eps, kLeastEps);
  settle_columns(dual, passes);
  const GibbsRows gibbs(dual, passes.kernels());
  passes.for_each_row([&](const RowPasses::Row& row) { settle_far_row(dual, gibbs, row); });
  return dual;
}

double weighted_sum(std::span<const double> weights, std::span<const double> values) {
  AccurateSum sum;
  for (std::size_t k = 0; k < weights.size(); ++k) sum.add(weights[k] * values[k]);
  return sum.value();
}

// Returns what they add to the cost.
double restore_offsets(Side& side) {
  if (side.offset.empty()) return 0;
  for (Index k = 0; k < side.size(); ++k) side.potential[k] += side.offset[k];
  return side.total * weighted_sum(side.share, side.offset);
}

}  // namespace

double rounded_down(Wide number) {
  return number.low < 0 ? std::nextafter(number.high, -kInfinity) : number.high;
}

Certificate certify(RoundedPlan plan, Dual dual, double eps, const Survey& survey,
                    RowPasses& passes) {
  const double mass = plan.form.mass;
  const SideTerms rows = side_terms(dual.rows, plan.row_sums, mass);
  const SideTerms columns = side_terms(dual.columns, plan.column_sums, mass);
  const double row_minima = weighted_sum(plan.row_sums, survey.minima.u);
  const double column_minima = weighted_sum(plan.column_sums, survey.minima.v);
  const double varying = (eps * mass * plan.entropy) + rows.penalty + columns.penalty;

  Certificate certificate;
  Result& result = certificate.result;
  result.cost = mass * (plan.cost + row_minima);
  result.value = result.cost + varying +
                 (eps * divergence(mass, dual.rows.log_total + dual.columns.log_total));
  double rounding = 256 * kEpsilon * mass * (survey.reach + std::abs(column_minima));
  if (eps == dual.eps) {
    result.gap = (eps * mass * std::max(plan.divergence, 0.0)) + rows.gap + columns.gap;
    // A divergence is the square of a relative error, times its weight.
    for (const double weight : {eps, dual.rows.tau, dual.columns.tau}) {
      if (weight < kInfinity) rounding += 1e-28 * weight * mass;
    }
  } else {
    dual = plan.bounding ? std::move(*plan.bounding) : settled_at(eps, std::move(dual), passes);
    result.gap = std::max(0.0, result.value - lower_bound(dual));
    rounding += 16 * kEpsilon * std::abs(result.value);
  }
  const double height = std::abs(mass * (plan.cost - column_minima)) + varying;
  certificate.relative_gap = result.gap == 0 ? 0 : result.gap / std::max(height, result.gap);
  certificate.marginal_error = plan.marginal_error;
  certificate.is_rounding = result.gap <= rounding + (256 * kEpsilon * height);

  const double offsets = restore_offsets(dual.rows) + restore_offsets(dual.columns);
  result.cost += offsets;
  result.value += offsets;
  if (dual.partial) {
    raise_origin(dual.rows);
    raise_origin(dual.columns);
    Wide price = dual.rows.origin;
    result.mass_price = rounded_down(price += dual.columns.origin);
  }
  result.u = callers_potentials(dual.rows, eps);
  result.v = callers_potentials(dual.columns, eps);
  result.entropic_plan = std::move(plan.form);
  return certificate;
}

}  // namespace longgrain::ot::entropic
