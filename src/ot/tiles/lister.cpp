#include "ot/tiles/lister.hpp"

#include <algorithm>

namespace longgrain::ot::tiles {

void Lister::prepare(Context& context) {
  strips_.clear();
  if (!in_use_) return;
  const Index queries = field_->direction.queries->cloud.size();
  const Index targets = field_->targets.size();
  const std::vector<double> zeros(queries);
  Shortlists best(std::vector<double>(queries, kLargestCost), Recollection::kPartners);
  context.sweep(context.parts_for_pass(queries, targets), queries, targets, [&](int, Range block) {
    search(*field_, nodes_in(block), {.lists = &best, .potentials = zeros});
  });
}

void Lister::list(Node query, double bar, PairList& pairs) {
  if (!in_use_) in_use_ = true;
  if (field_->watch->cancelled()) return;
  const Recollection& known = field_->known;
  std::vector<Range> unproved;
  for (Index group = 0; group < known.groups(); ++group) {
    if (known.floor(query, group) < bar) unproved.push_back(known.slots({group, group + 1}));
  }
  std::vector<Partner> found(known.partners(query).begin(), known.partners(query).end());
  if (!unproved.empty()) add_from_tiles(query, bar, unproved, found);

  const std::span<const double> potentials = field_->targets.potentials();
  std::erase_if(found,
                [&](const Partner& other) { return other.cost - potentials[other.slot] >= bar; });
  std::ranges::sort(found, {}, &Partner::slot);
  for (const auto& [slot, cost] : found) {
    pairs.columns.push_back(field_->targets.node(slot));
    pairs.costs.push_back(cost);
  }
}

Lister::Strip& Lister::own_strip() {
  const std::scoped_lock lock(mutex_);
  return strips_.try_emplace(std::this_thread::get_id(), *field_).first->second;
}

void Lister::add_from_tiles(Node query, double bar, std::span<const Range> unproved,
                            std::vector<Partner>& found) {
  constexpr Index kGainOfStrips = 12;  // Over tiles of one row, for each entry.
  auto& [tile, queries] = own_strip();
  const Index targets = field_->targets.size();
  const std::span<const Partner> known = field_->known.partners(query);
  const auto add = [&found](const Tile::Sifted& sifted) {
    found.insert(found.end(), sifted.partners.begin(), sifted.partners.end());
  };
  if (query < queries.begin || query >= queries.end) {
    if (std::ssize(unproved) * kGainOfStrips < field_->known.groups()) {
      queries = {};
      for (const Range slots : unproved) {
        tile.compute({&query, 1}, slots);
        tile.open_row(0, known);
        add(tile.sift(slots, bar));
      }
      return;
    }
    const Index height = strip_height(field_->targets);
    queries = {query, std::min(query + height, field_->direction.queries->cloud.size())};
    tile.compute(nodes_in(queries), {0, targets});
  }
  tile.open_row(query - queries.begin, known);
  for (const Range slots : unproved) add(tile.sift(slots, bar));
}

}  // namespace longgrain::ot::tiles
