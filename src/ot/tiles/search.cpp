#include "ot/tiles/search.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>
#include <vector>

namespace longgrain::ot::tiles {
namespace {

// A query's bar falls as partners are found. The search starts from the known partners, and then
// forms tiles only for the groups whose floors are under the bar. It goes group by group, so that
// many queries share each product.
class Search {
 public:
  Search(Field& field, const Wanted& wanted)
      : known_(&field.known),
        watch_(field.watch),
        tally_(field, wanted),
        tile_(field.direction, field.targets),
        bands_(nodes_in({0, known_->bands()})) {
    // In spatial order each band might beat the one before it, and every pair be rechecked.
    scramble_order(bands_, wanted.seed);
  }

  void run(std::span<const Node> queries) {
    queries_ = queries;
    bars_.resize(queries.size());
    found_.resize(queries.size());
    holds_partner_.assign(queries.size() * known_->groups(), false);
    const std::vector<Node> all = nodes_in({0, std::ssize(queries)});
    std::vector<Node> guessing;
    for (const Node at : all) {
      found_[at].clear();
      for (const Partner& partner : known_->partners(queries[at])) {
        tally_.offer(queries[at], partner);
        note(at, partner);
      }
      if (std::ssize(found_[at]) < tally_.count()) guessing.push_back(at);
    }
    guess_bars(guessing);
    for (const Node band : bands_) search_band(guessing, known_->groups_of(band));
    for (const Node at : all) bars_[at] = tally_.bar(queries[at]);
    for (const Node band : bands_) search_band(all, known_->groups_of(band));
    for (const Node at : all) {
      if (found_[at].size() == known_->partners(queries[at]).size()) continue;
      known_->keep_best(queries[at], found_[at]);
    }
  }

 private:
  [[nodiscard]] Index flag_of(Node at, Index group) const {
    return (group * std::ssize(queries_)) + at;
  }

  void note(Node at, const Partner& partner) {
    found_[at].push_back(partner);
    holds_partner_[flag_of(at, known_->group_of(partner.slot))] = true;
  }

  // With too few partners the bar starts at infinity. But fresh floors are the slacks of pairs, or
  // nearly, so the lowest few tell where it will end. A first round searches only under that.
  void guess_bars(std::span<const Node> places) {
    const Index rank = tally_.count() + 1;
    std::vector<double> lowest(places.size() * rank, kInfinity);
    const auto lowest_of = [&](Index k) { return std::span(lowest).subspan(k * rank, rank); };
    for (const Node band : bands_) {
      const Range groups = known_->groups_of(band);
      for (Index k = 0; k < std::ssize(places); ++k) {
        for (Index group = groups.begin; group < groups.end; ++group) {
          double floor = known_->floor(queries_[places[k]], group);
          if (floor >= lowest_of(k).back()) continue;
          for (double& held : lowest_of(k)) {
            floor = std::max(floor, std::exchange(held, std::min(held, floor)));
          }
        }
      }
    }
    for (Index k = 0; k < std::ssize(places); ++k) {
      bars_[places[k]] =
          std::min(tally_.bar(queries_[places[k]]), lowest_of(k).back() + tally_.jitter());
    }
  }

  // Bit k is set if the query must look at group k of the band.
  [[nodiscard]] unsigned needs_of(Node at, Range groups) const {
    const Node query = queries_[at];
    unsigned needs = 0;
    for (Index k = 0; k < groups.size(); ++k) {
      needs |= static_cast<unsigned>(known_->floor(query, groups.begin + k) < bars_[at]) << k;
    }
    for (unsigned left = needs; left != 0; left &= left - 1) {
      const int k = std::countr_zero(left);
      const Index group = groups.begin + k;
      needs -= static_cast<unsigned>(known_->floor(query, group) >= tally_.bar(query, group)) << k;
    }
    return needs;
  }

  // A query that needs most of a band takes all of it, since a wide product is faster.
  void search_band(std::span<const Node> places, Range groups) {
    for (std::vector<Node>& list : need_group_) list.clear();
    need_band_.clear();
    for (const Node at : places) {
      unsigned needs = needs_of(at, groups);
      if (needs != 0 && 3 * Index{std::popcount(needs)} > 2 * groups.size()) {
        need_band_.push_back(at);
        continue;
      }
      for (; needs != 0; needs &= needs - 1) need_group_[std::countr_zero(needs)].push_back(at);
    }
    visit(need_band_, groups);
    for (Index k = 0; k < groups.size(); ++k) {
      visit(need_group_[k], {groups.begin + k, groups.begin + k + 1});
    }
  }

  void visit(std::span<const Node> places, Range groups) {
    constexpr Index kEntriesInCache = Index{1} << 17;
    const Range slots = known_->slots(groups);
    const Index height = std::clamp<Index>(kEntriesInCache / slots.size(), 32, 256);
    const Index tiles = ceil_div(std::ssize(places), height);
    for (Index tile = 0; tile < tiles && !watch_->cancelled(); ++tile) {
      const Range run = Range{0, std::ssize(places)}.piece(tile, tiles);
      rows_.clear();
      for (Index k = run.begin; k < run.end; ++k) rows_.push_back(queries_[places[k]]);
      tile_.compute(rows_, slots);
      for (Index row = 0; row < run.size(); ++row) {
        const Node at = places[run.begin + row];
        const bool holds_none = groups.size() == 1 && !holds_partner_[flag_of(at, groups.begin)];
        tile_.open_row(row, holds_none ? std::span<const Partner>() : found_[at]);
        for (Index group = groups.begin; group < groups.end; ++group) sift(at, group);
      }
    }
  }

  void sift(Node at, Index group) {
    const Node query = queries_[at];
    double bar = tally_.bar(query, group);
    auto [partners, floor] =
        tile_.sift(known_->slots({group, group + 1}), std::min(bar, bars_[at]));
    for (const Partner& partner : partners) {
      const bool of_use = tally_.slack(partner) < bar && tally_.offer(query, partner);
      if (of_use) {
        bar = tally_.bar(query, group);
        bars_[at] = std::min(bars_[at], tally_.bar(query));
      }
      if (of_use || std::ssize(found_[at]) < Recollection::kPartners) {
        note(at, partner);
      } else {
        floor = std::min(floor, tally_.slack(partner));
      }
    }
    known_->set_floor(query, group, floor);
  }

  Recollection* known_;
  Watch* watch_;
  Tally tally_;
  Tile tile_;
  std::vector<Node> bands_;

  std::span<const Node> queries_;  // The lists below hold, or go by, places in this.
  std::vector<double> bars_;
  std::vector<std::vector<Partner>> found_;  // Tiles leave these out, and floors do not cover them.
  std::vector<bool> holds_partner_;          // For each group. It saves most reads of `found_`.
  std::vector<Node> need_band_;
  std::array<std::vector<Node>, Recollection::kBand> need_group_;
  std::vector<Node> rows_;  // The queries of the tile.
};

}  // namespace

void search(Field& field, std::span<const Node> queries, const Wanted& wanted) {
  constexpr Index kBatch = 5120;  // Enough to fill the products of a pass that skips most groups.
  const Index batches = ceil_div(std::ssize(queries), kBatch);
  Search batch(field, wanted);
  for (Index k = 0; k < batches; ++k) {
    const Range run = Range{0, std::ssize(queries)}.piece(k, batches);
    batch.run(queries.subspan(run.begin, run.size()));
  }
}

}  // namespace longgrain::ot::tiles
