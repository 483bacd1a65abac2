#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>

#include "base/scramble.hpp"
#include "ot/cost/shortlists.hpp"
#include "ot/tiles/field.hpp"

namespace longgrain::ot::tiles {

// What a search finds for each query. A key is as PricingJob says.
struct Wanted {
  std::span<double> lowest;  // Is lowered to the least slack, unless it is empty.
  Shortlists* lists = nullptr;
  std::span<const double> potentials;  // The queries' own, if there are lists.
  double jitter = 0;
  std::uint64_t seed = 0;
};

// Takes the partners that a search finds, and tells what bar a slack must be under to matter.
//
// The jitter's noise is nearly the same for all of a query's pairs in one group. Among ties a query
// then takes a few lucky groups, and can skip the others.
class Tally {
 public:
  Tally(const Field& field, const Wanted& wanted) : field_(&field), wanted_(wanted) {}

  [[nodiscard]] int count() const {
    return wanted_.lists == nullptr ? 1 : wanted_.lists->capacity();
  }
  [[nodiscard]] double jitter() const { return wanted_.jitter; }

  [[nodiscard]] double slack(const Partner& partner) const {
    return partner.cost - field_->targets.potentials()[partner.slot];
  }

  // For any target, and for those of one group.
  [[nodiscard]] double bar(Node query) const { return bar_with_noise(query, 1); }
  [[nodiscard]] double bar(Node query, Index group) const {
    return bar_with_noise(query, most_noise(query, group));
  }

  // The partner must be new to this search. Returns whether it was of use.
  bool offer(Node query, const Partner& partner) {
    const double found = slack(partner);
    const bool is_lowest = !wanted_.lowest.empty() && found < wanted_.lowest[query];
    if (is_lowest) wanted_.lowest[query] = found;
    if (wanted_.lists == nullptr) return is_lowest;
    const Node target = field_->targets.node(partner.slot);
    const double noise = most_noise(query, field_->known.group_of(partner.slot)) -
                         (kOwnNoise * scrambled_fraction((~wanted_.seed * target) + query));
    const double key = (found - wanted_.potentials[query]) - (wanted_.jitter * noise);
    if (key >= wanted_.lists->limits()[query]) return is_lowest;
    wanted_.lists->offer(query, target, key);
    return true;
  }

 private:
  static constexpr double kOwnNoise = 1.0 / 64;

  [[nodiscard]] double most_noise(Node query, Index group) const {
    const Index place = (query * field_->known.groups()) + group;
    return kOwnNoise + ((1 - kOwnNoise) * scrambled_fraction(wanted_.seed + place));
  }

  [[nodiscard]] double bar_with_noise(Node query, double noise) const {
    const double lowest = wanted_.lowest.empty() ? -kInfinity : wanted_.lowest[query];
    if (wanted_.lists == nullptr || wanted_.lists->limits()[query] == -kInfinity) return lowest;
    const double limit = wanted_.lists->limits()[query];
    const double own = wanted_.potentials[query];
    const double rounding = 4 * kEpsilon * (std::abs(limit) + wanted_.jitter + std::abs(own));
    return std::max(lowest, limit + (wanted_.jitter * noise) + own + rounding);
  }

  const Field* field_;
  Wanted wanted_;
};

}  // namespace longgrain::ot::tiles
