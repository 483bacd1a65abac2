#include "ot/exact/ties.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/scramble.hpp"
#include "ot/median.hpp"

namespace longgrain::ot {
namespace {

// Some arcs of a plan, each followed by one from the same row to the plan's next column.
std::vector<Arc> sample_with_rivals(std::span<const Arc> plan) {
  constexpr Index kSample = 64;
  std::vector<Arc> pairs;
  for (Index draw = 0; draw < kSample; ++draw) {
    const std::span<const Arc> rest = plan.subspan(scrambled_below(draw, std::ssize(plan)));
    const auto next =
        std::ranges::find_if(rest, [&](const Arc& arc) { return arc.column != rest[0].column; });
    if (next != rest.end()) pairs.insert(pairs.end(), {rest[0], {rest[0].row, next->column}});
  }
  return pairs;
}

}  // namespace

void adopt_fallback_if_tied(const Problem& problem, Start& start) {
  constexpr double kTie = 0x1p-41;         // Both are shares of a typical cost.
  constexpr double kLeastScale = 0x1p-20;  // Far above the rounding that a probe may have measured.
  if (start.fallback.empty()) return;
  std::vector<Arc> pairs = sample_with_rivals(start.fallback);
  if (pairs.empty()) return;
  problem.cost->gather(pairs);
  std::vector<double> sizes(pairs.size());
  std::ranges::transform(pairs, sizes.begin(), [](const Arc& arc) { return std::abs(arc.cost); });
  const double typical = median_of(sizes);
  const double tie = kTie * typical;
  const auto is_tight = [&](const Arc& arc) { return arc.reduced_cost(start.potentials) < tie; };
  Index tied = 0;
  for (std::size_t at = 0; at < pairs.size(); at += 2) {
    if (is_tight(pairs[at]) && is_tight(pairs[at + 1])) tied += 2;
  }
  if (2 * tied < std::ssize(pairs)) return;
  start.plan = start.fallback;
  start.tie = tie;
  start.cost_scale = std::max(start.cost_scale, kLeastScale * typical);
}

}  // namespace longgrain::ot
