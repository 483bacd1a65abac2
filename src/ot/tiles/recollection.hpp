#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "base/buffer.hpp"
#include "ot/tiles/tile.hpp"

namespace longgrain::ot::tiles {

// What earlier passes proved, which spares later ones most of their tiles. The targets' slots are
// cut into some hundreds of groups. A query keeps its best partners, and for each group a floor
// under the slacks, cost - potential, of the other members. When the potentials move, a floor sinks
// by the largest rise in its group since the pass that set it, and so remains a proof.
//
// Calls about different queries may run at the same time.
class Recollection {
 public:
  static constexpr int kPartners = 32;
  static constexpr Index kBand = 8;  // The floors of so many groups share a cache line.

  explicit Recollection(const Cloud& queries)
      : queries_(queries.size()),
        dimensions_(queries.dimensions),
        partners_(queries_ * kPartners),
        counts_(queries_) {}

  // The most that a query takes.
  static double bytes_per_query(Index targets, Index dimensions);

  // Forgets everything. Floors that are set before the next pass hold for its potentials.
  void reset(Index targets);

  // Comes before each pass, with a potential for each slot.
  void advance(std::span<const double> potentials);

  [[nodiscard]] Index groups() const { return groups_; }
  [[nodiscard]] Index group_size() const { return Index{1} << shift_; }
  [[nodiscard]] Index group_of(Index slot) const { return slot >> shift_; }
  [[nodiscard]] Index bands() const { return ceil_div(groups_, kBand); }
  [[nodiscard]] Range groups_of(Index band) const {
    return {band * kBand, std::min((band + 1) * kBand, groups_)};
  }
  [[nodiscard]] Range slots(Range groups) const {
    return {groups.begin << shift_, std::min(groups.end << shift_, targets_)};
  }

  [[nodiscard]] double floor(Node query, Index group) const {
    const double mark = marks_.data()[place(query, group)];
    return mark - rises_[(group * kEpochs) + epoch_of(mark)];
  }
  void set_floor(Node query, Index group, double slack) {
    marks_.data()[place(query, group)] =
        mark_for(slack, std::max<std::size_t>(snapshots_.size(), 1));
  }

  [[nodiscard]] std::span<const Partner> partners(Node query) const {
    return std::span(partners_).subspan(Index{query} * kPartners, counts_[query]);
  }

  // Keeps the best of these, which must include the query's partners, and lowers the floors to
  // cover the rest.
  void keep_best(Node query, std::span<Partner> found);

 private:
  // A mark is a floor whose last bits name the epoch of its potentials. Epoch 0 knows nothing.
  static constexpr std::uint64_t kEpochs = 16;

  static std::uint64_t epoch_of(double mark) {
    return std::bit_cast<std::uint64_t>(mark) % kEpochs;
  }

  // Low enough to allow for those bits, and for the rounding of slacks.
  static double mark_for(double slack, std::uint64_t epoch) {
    if (slack == -kInfinity) return 0;
    slack = std::min(slack, std::numeric_limits<double>::max());
    slack -= (64 * kEpsilon * std::abs(slack)) + std::numeric_limits<double>::min();
    return std::bit_cast<double>(std::bit_cast<std::uint64_t>(slack) - epoch_of(slack) + epoch);
  }

  [[nodiscard]] Index place(Node query, Index group) const {
    return (((group / kBand * queries_) + query) * kBand) + (group % kBand);
  }
  void measure_rises(std::span<const double> potentials);
  void restart_epochs();

  Index queries_;
  Index dimensions_;
  Index targets_ = 0;
  Index groups_ = 0;
  int shift_ = 0;                               // A group has 2^shift slots.
  std::vector<std::vector<double>> snapshots_;  // The potentials of epochs 1 and up.
  std::vector<double> rises_;                   // [group][epoch], from then until now
  Buffer<double> marks_;
  std::vector<Partner> partners_;
  std::vector<std::uint8_t> counts_;
};

}  // namespace longgrain::ot::tiles
