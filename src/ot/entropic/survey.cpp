#include "ot/entropic/survey.hpp"

#include <algorithm>
#include <bitset>
#include <cmath>

#include "ot/entropic/top_up.hpp"

namespace longgrain::ot::entropic {
namespace {

// The rows with mass and no allowed pair, or else such columns, where the marginal is exact.
void check_lone_nodes(const Dual& dual, const Potentials& minima) {
  const auto lone = [](const Side& side, const std::vector<double>& least) {
    std::vector<bool> flags(side.size());
    for (Index k = 0; k < side.size(); ++k) {
      flags[k] = side.is_exact() && side.share[k] > 0 && least[k] >= kLargestCost / 2;
    }
    return flags;
  };
  const std::vector<bool> rows = lone(dual.rows, minima.u);
  std::vector<bool> columns = lone(dual.columns, minima.v);
  if (std::ranges::count(rows, true) > 0) {
    throw Shortfall({rows, std::vector<bool>(columns.size())}, 1);
  }
  if (std::ranges::count(columns, true) == 0) return;
  columns.flip();
  throw Shortfall({std::vector<bool>(rows.size(), true), columns}, 1);
}

// The powers of two just above the costs less their minima in a sample of the rows, rising.
std::vector<double> sample_cost_sizes(const Potentials& minima, RowPasses& passes) {
  constexpr Index kSampleSize = 4096;
  constexpr int kBias = 1074;  // Of the least subnormal.
  const Index samples = std::min(passes.rows(), std::max<Index>(kSampleSize / passes.columns(), 4));
  std::bitset<kBias + kBias> seen;
  for (Index sample = 0; sample < samples; ++sample) {
    const Index i = passes.sampled_row(sample, samples);
    const double* cost = passes.read(i).cost;
    for (Index j = 0; j < passes.columns(); ++j) {
      const double reduced = (cost[j] - minima.u[i]) - minima.v[j];
      if (reduced > 4 * kEpsilon * std::abs(cost[j]) && cost[j] < kLargestCost)
        seen[kBias + std::ilogb(reduced)] = true;
    }
  }
  std::vector<double> sizes;
  for (int exponent = -kBias; exponent < kBias; ++exponent) {
    if (seen[kBias + exponent]) sizes.push_back(std::ldexp(2.0, exponent));
  }
  return sizes;
}

// The spread ends where the sizes first jump a thousandfold. It is 0 if even the least of them
// would hide a number of size `relevant` in its rounding.
double spread_of(std::span<const double> sizes, double relevant, double eps) {
  constexpr double kJump = 1e3;
  double spread = 0;
  for (const double size : sizes) {
    if (size > (spread == 0 ? relevant / kEpsilon : kJump * std::max(spread, eps))) break;
    spread = size;
  }
  return spread;
}

std::vector<double> caps_of(const Side& side, double mass) {
  std::vector<double> caps = side.share;
  for (double& cap : caps) cap = std::min(1.0, cap * (side.total / mass));
  return caps;
}

// Gives each exact side the marginal of the plan, from which it differs by rounding.
void adopt_marginals(Dual& dual, std::vector<Arc>& plan, double moved) {
  for (Arc& arc : plan) arc.flow /= moved;
  for (const auto& [side, node] :
       {std::pair{&dual.rows, &Arc::row}, {&dual.columns, &Arc::column}}) {
    if (side->capped) continue;
    std::vector<double> shares(side->size());
    for (const Arc& arc : plan) shares[arc.*node] += arc.flow;
    for (Index k = 0; k < side->size(); ++k) {
      if (side->share[k] < kEpsilon) continue;  // The flow's units are too coarse for it.
      side->share[k] = shares[k];
      side->log_share[k] = std::log(shares[k]);
    }
    side->total *= moved;
    side->log_total = std::log(side->total);
  }
  dual.mass = dual.mass.value_or(0) * moved;
}

// Dear pairs are let in only when the others cannot carry the mass.
void find_feasible_plan(Survey& survey, Dual& dual, double mass, double tolerance,
                        RowPasses& passes) {
  constexpr double kAll = 1 - (8 * kEpsilon);
  TopUp flow(passes, survey.minima, caps_of(dual.rows, mass), caps_of(dual.columns, mass));
  flow.run(kAll, 16 * std::max(survey.spread, dual.eps));
  while (flow.moved() < 1 - tolerance) {
    if (flow.next_price() == kInfinity) throw Shortfall(flow.obstacle(), flow.moved());
    survey.reach = std::max(survey.reach, flow.next_price());
    flow.run(kAll, 16 * flow.next_price());
  }
  survey.feasible_plan = flow.flows(1);
  if (flow.moved() < kAll) adopt_marginals(dual, survey.feasible_plan, flow.moved());
}

}  // namespace

Survey make_survey(Dual& dual, Potentials minima, double tolerance, RowPasses& passes) {
  check_lone_nodes(dual, minima);
  Survey survey{std::move(minima)};
  for (std::vector<double>* side : {&survey.minima.u, &survey.minima.v}) {
    std::ranges::replace_if(*side, [](double least) { return least >= kLargestCost / 2; }, 0);
  }
  const std::vector<double> sizes = sample_cost_sizes(survey.minima, passes);
  survey.spread = spread_of(sizes, dual.eps, dual.eps);
  if (dual.mass) {
    find_feasible_plan(survey, dual, *dual.mass, tolerance, passes);
  } else if (!sizes.empty()) {
    // A soft side would rather lose its mass than pay many times tau.
    survey.reach = std::min(sizes.back(), 32 * std::min(dual.rows.tau, dual.columns.tau));
  }
  survey.spread = spread_of(sizes, std::max(dual.eps, survey.reach), dual.eps);
  if (dual.mass) survey.reach = std::max(survey.reach, survey.spread);
  return survey;
}

}  // namespace longgrain::ot::entropic
