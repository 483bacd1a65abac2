#include "ot/tiles/recollection.hpp"

namespace longgrain::ot::tiles {
namespace {

constexpr Index kSmallestGroup = 32;

// Smaller groups have tighter floors, but there are more floors to store and to read. That pays
// as tiles get dearer.
Index most_groups(Index dimensions) { return std::clamp<Index>(5 * dimensions / 2, 320, 1280); }

// Rounded up. It is -infinity if all are absent now, and +infinity if one has appeared.
double largest_rise(std::span<const double> from, std::span<const double> to, Range slots) {
  double rise = -kInfinity;
  for (Index slot = slots.begin; slot < slots.end; ++slot) {
    if (to[slot] != kAbsent) rise = std::max(rise, to[slot] - from[slot]);
  }
  return rise * (1 + std::copysign(4 * kEpsilon, rise));
}

}  // namespace

double Recollection::bytes_per_query(Index targets, Index dimensions) {
  const Index floors = std::min(most_groups(dimensions), (targets / kSmallestGroup) + kBand);
  return static_cast<double>(((floors + kEpochs) * sizeof(double)) + (kPartners * sizeof(Partner)));
}

void Recollection::reset(Index targets) {
  targets_ = targets;
  const Index size = std::max(kSmallestGroup, ceil_div(targets, most_groups(dimensions_)));
  shift_ = std::countr_zero(std::bit_ceil(static_cast<std::uint64_t>(size)));
  groups_ = ceil_div(targets, group_size());
  snapshots_.clear();
  marks_ = Buffer<double>(bands() * kBand * queries_);
  counts_.assign(queries_, 0);
}

void Recollection::advance(std::span<const double> potentials) {
  if (!snapshots_.empty() && std::ranges::equal(potentials, snapshots_.back())) return;
  if (snapshots_.size() + 1 == kEpochs) restart_epochs();
  snapshots_.emplace_back(potentials.begin(), potentials.end());
  measure_rises(potentials);
}

void Recollection::measure_rises(std::span<const double> potentials) {
  const std::vector<double> unknown(targets_, kAbsent);
  rises_.resize(groups_ * kEpochs);
  for (Index group = 0; group < groups_; ++group) {
    for (std::size_t epoch = 0; epoch <= snapshots_.size(); ++epoch) {
      rises_[(group * kEpochs) + epoch] = largest_rise(epoch == 0 ? unknown : snapshots_[epoch - 1],
                                                       potentials, slots({group, group + 1}));
    }
  }
}

// Restates every floor in terms of the latest potentials, which become epoch 1.
void Recollection::restart_epochs() {
  snapshots_.erase(snapshots_.begin(), snapshots_.end() - 1);
  for (Index band = 0; band < bands(); ++band) {
    for (Node query = 0; query < queries_; ++query) {
      for (Index group = groups_of(band).begin; group < groups_of(band).end; ++group) {
        set_floor(query, group, floor(query, group));
      }
    }
  }
}

void Recollection::keep_best(Node query, std::span<Partner> found) {
  const Index kept = std::min<Index>(std::ssize(found), kPartners);
  const std::span<const double> now = snapshots_.back();
  std::ranges::nth_element(found, found.begin() + kept, {}, [now](const Partner& partner) {
    return partner.cost - now[partner.slot];
  });
  std::copy_n(found.begin(), kept, &partners_[Index{query} * kPartners]);
  counts_[query] = static_cast<std::uint8_t>(kept);
  for (const auto& [slot, cost] : found.subspan(kept)) {
    double& mark = marks_.data()[place(query, group_of(slot))];
    if (const std::uint64_t epoch = epoch_of(mark); epoch != 0) {
      mark = std::min(mark, mark_for(cost - snapshots_[epoch - 1][slot], epoch));
    }
  }
}

}  // namespace longgrain::ot::tiles
