// Each step of these is a partition, so its matrix is symmetric and doubly stochastic whatever the
// number of workers or the sizes of the nodes.
#include <algorithm>
#include <bit>
#include <utility>

#include "base/text.hpp"
#include "train/tables.hpp"

namespace longgrain::train {
namespace {

using Pairs = std::vector<std::pair<int, int>>;

// Merges these pairs of units, and leaves every other unit a group by itself.
Phase merge(const Lists& units, const Pairs& pairs) {
  std::vector<int> partner(units.size(), -1);
  for (const auto& [left, right] : pairs) {
    partner[left] = right;
    partner[right] = left;
  }
  Lists groups;
  for (int unit = 0; unit < units.size(); ++unit) {
    if (partner[unit] >= 0 && partner[unit] < unit) continue;
    groups.add(units[unit]);
    if (partner[unit] >= 0) groups.add(units[partner[unit]]);
    groups.close();
  }
  return Phase::of_groups(std::move(groups));
}

// Cuts `block` in half `depth` times, and pairs the two halves of each piece, in order.
void pair_halves(Range block, int depth, Pairs& pairs) {
  const Index middle = block.begin + ceil_div(block.size(), 2);
  if (depth > 0) {
    pair_halves({block.begin, middle}, depth - 1, pairs);
    pair_halves({middle, block.end}, depth - 1, pairs);
    return;
  }
  for (Index k = 0; middle + k < block.end; ++k) pairs.emplace_back(block.begin + k, middle + k);
}

// For a power of two, round r pairs j with j XOR 2^r. Otherwise a piece of odd size leaves out one.
std::vector<Pairs> exponential_rounds(int count) {
  const auto levels = static_cast<int>(std::bit_width(static_cast<unsigned>(count - 1)));
  std::vector<Pairs> rounds(levels);
  for (int round = 0; round < levels; ++round) {
    pair_halves({0, count}, levels - 1 - round, rounds[round]);
  }
  return rounds;
}

// An odd ring cannot be paired off, and stays open: its two ends rest in turn.
std::vector<Pairs> ring_rounds(int count) {
  std::vector<Pairs> rounds(count > 2 ? 2 : 1);
  for (int left = 0; left + 1 < count; ++left) rounds[left % 2].emplace_back(left, left + 1);
  if (count > 2 && count % 2 == 0) rounds[1].emplace_back(count - 1, 0);
  return rounds;
}

// Every other pair goes first, so that neighbours do not load their rack's uplink together.
std::vector<Pairs> in_two_shifts(const std::vector<Pairs>& rounds) {
  std::vector<Pairs> shifts(2 * rounds.size());
  for (Index round = 0; round < std::ssize(rounds); ++round) {
    const Index count = std::ssize(rounds[round]);
    for (Index k = 0; k < count; ++k) {
      shifts[(2 * round) + ((count - 1 - k) % 2)].push_back(rounds[round][k]);
    }
  }
  return shifts;
}

std::vector<Phase> phases_of(const Lists& units, const std::vector<Pairs>& rounds) {
  std::vector<Phase> phases;
  phases.reserve(rounds.size());
  for (const Pairs& pairs : rounds) phases.push_back(merge(units, pairs));
  if (phases.empty()) phases.push_back(merge(units, {}));
  return phases;
}

}  // namespace

std::vector<Phase> named_phases(TopologyKind kind, const Lists& nodes) {
  const auto count = static_cast<int>(nodes.ranks.size());
  Lists workers{nodes.ranks};
  for (int end = 1; end <= count; ++end) workers.starts.push_back(end);
  switch (kind) {
    case TopologyKind::kComplete:
      return phases_of({nodes.ranks, {0, count}}, {});
    case TopologyKind::kRing:
      return phases_of(workers, ring_rounds(count));
    case TopologyKind::kExponential:
      return phases_of(workers, exponential_rounds(count));
    case TopologyKind::kAer:
      return phases_of(nodes, in_two_shifts(exponential_rounds(nodes.size())));
    default:
      reject("a topology of matrices is made from the matrices, not from its kind");
  }
}

}  // namespace longgrain::train
