#include "ot/cost_scale.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/scramble.hpp"
#include "ot/cost/passes.hpp"

namespace longgrain::ot {
namespace {

constexpr int kProbedRows = 16;

// How much worse each of a sample of idle arcs is than the best in its row, leaving out ties.
std::vector<double> regrets(std::span<const Arc> arcs, std::span<const double> v,
                            std::span<const double> row_transform) {
  constexpr std::size_t kSample = 512;
  std::vector<double> found;
  for (std::size_t at = 0; at < arcs.size(); at += 1 + (arcs.size() / kSample)) {
    const Arc& arc = arcs[at];
    const double regret = (arc.cost - v[arc.column]) - row_transform[arc.row];
    const double rounding = 1024 * kEpsilon * (std::abs(arc.cost) + std::abs(v[arc.column]));
    if (arc.flow == 0 && regret > std::max(rounding, kSmallestScale) && regret < kLargestCost) {
      found.push_back(regret);
    }
  }
  return found;
}

Priced best_partners(const Problem& problem, const Potentials& potentials,
                     std::span<const Node> rows, Context& context) {
  Potentials probe{std::vector<double>(problem.rows(), kAbsent), potentials.v};
  for (const Node i : rows) probe.u[i] = potentials.u[i];
  Priced priced = price(*problem.cost, probe,
                        {.per_row = 4,
                         .per_column = 1,
                         .column_limits = std::vector<double>(problem.columns(), -kInfinity)},
                        context);
  problem.cost->gather(priced.arcs);
  return priced;
}

}  // namespace

std::optional<double> measure_scale(std::span<const Arc> arcs, std::span<const double> v,
                                    std::span<const double> row_transform) {
  std::vector<double> found = regrets(arcs, v, row_transform);
  if (found.empty()) return std::nullopt;
  const auto quantile = [&found](Index tenths) {
    const auto place = found.begin() + (std::ssize(found) * tenths / 10);
    std::ranges::nth_element(found, place);
    return *place;
  };
  // Where few pairs are allowed, most of a row's next best may be huge stand-ins for forbidden
  // ones.
  const double median = quantile(5);
  const double low = quantile(1);
  return median > kHugeRatio * low ? low : median;
}

bool best_partners_tie(const Problem& problem, const Potentials& potentials, Context& context) {
  const Priced priced =
      best_partners(problem, potentials, sample_with_mass(problem.a, kProbedRows), context);
  return !measure_scale(priced.arcs, potentials.v, priced.row_transform);
}

double probe_scale(const Problem& problem, const Potentials& potentials, Context& context) {
  const std::vector<Node> rows = sample_with_mass(problem.a, kProbedRows);
  const Priced priced = best_partners(problem, potentials, rows, context);
  if (const auto scale = measure_scale(priced.arcs, potentials.v, priced.row_transform))
    return *scale;

  // The best partners all tie. Look for the smallest step up among random pairs.
  std::vector<Arc> pairs(Index{kProbedRows} * kProbedRows);
  for (std::size_t at = 0; at < pairs.size(); ++at) {
    pairs[at] = {rows[at % rows.size()], static_cast<Node>(scrambled_below(at, problem.columns()))};
  }
  problem.cost->gather(pairs);
  const std::vector<double> found = regrets(pairs, potentials.v, priced.row_transform);
  if (!found.empty()) return std::ranges::min(found);
  double largest = kSmallestScale;  // C may be u 1' + 1 v' but for rounding. Stay above that.
  for (const Arc& arc : priced.arcs) largest = std::max(largest, 0x1p-20 * std::abs(arc.cost));
  return std::min(largest, kLargestCost);
}

}  // namespace longgrain::ot
