#include "sgd/factor/grid.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/scramble.hpp"

namespace longgrain::sgd::factor {
namespace {

constexpr Index kRatingsWorthAThread = Index{1} << 15;

int choose_side(const Ratings& ratings, Index row_bytes, const Team& team) {
  constexpr Index kCacheBytes = Index{384} << 10;
  constexpr double kSmallestBlock = 512;
  constexpr double kLargestBlock = 1 << 16;
  constexpr Index kLargestSide = 512;
  const Index size = std::ssize(ratings.value);
  const auto side_for = [&](double block) {
    return static_cast<Index>(std::ceil(std::sqrt(static_cast<double>(size) / block)));
  };
  // With spare stripes, a thread that has finished a block finds another free.
  const Index for_threads = Index{4} * team.parts_for(size, kRatingsWorthAThread);
  const Index for_cache = ceil_div((Index{ratings.users} + ratings.items) * row_bytes, kCacheBytes);
  const Index wanted = std::max({for_threads, for_cache, side_for(kLargestBlock)});
  return static_cast<int>(std::min({wanted, side_for(kSmallestBlock), kLargestSide}));
}

}  // namespace

Stripes::Stripes(std::span<const Index> counts, int stripes, std::uint64_t seed)
    : seat(counts.size()), original(counts.size()) {
  std::iota(original.begin(), original.end(), 0);
  scramble_order(original, seed);
  const Index total = std::accumulate(counts.begin(), counts.end(), Index{0});
  Index before = 0;
  for (std::int32_t place = 0; place < std::ssize(original); ++place) {
    seat[original[place]] = {place, static_cast<std::int32_t>(before * stripes / (total + 1))};
    before += counts[original[place]];
  }
}

Grid::Grid(const Ratings& ratings, const Census& census, double held_fraction, Index row_bytes,
           std::uint64_t seed, Context& context)
    : side_(choose_side(ratings, row_bytes, context.team)),
      parts_(std::min(context.team.parts_for(std::ssize(ratings.value), kRatingsWorthAThread),
                      (side_ + 1) / 2)),
      users_(census.user_counts, side_, seed),
      items_(census.item_counts, side_, seed + 1),
      pages_(map_pages(sizeof(Entry) * ratings.value.size())),
      start_((2 * side_ * side_) + 1) {
  deal(ratings, census, held_fraction, scramble(seed + 2), context);
  const Index blocks = Index{side_} * side_;
  for (Index block = 0; block < blocks; ++block) {
    held_out_ += start_[(2 * block) + 2] - start_[(2 * block) + 1];
  }
  // A file is often sorted by user, and steps on one user would each wait for the last.
  context.sweep(parts_, blocks, 4 * start_.back() / blocks, [&](int /*part*/, Range range) {
    for (Index block = range.begin; block < range.end; ++block) {
      std::span<Entry> training = buckets(2 * block, (2 * block) + 1);
      scramble_order(training, scramble(seed + 3) + block);
    }
  });
}

// A counting sort. It is stable, so the result does not depend on the parts.
void Grid::deal(const Ratings& ratings, const Census& census, double held_fraction,
                std::uint64_t seed, Context& context) {
  const auto held_below = static_cast<std::uint64_t>(held_fraction * 0x1p64);
  const auto bucket_of = [&, side = Index{side_}, seed, held_below](Index at) {
    const std::int32_t user = ratings.user[at];
    const std::int32_t item = ratings.item[at];
    // The pair decides, so that no held-out rating has a twin in training.
    const bool held = scramble(seed + ((Index{user} << 32) + item)) < held_below;
    return (2 * ((users_.seat[user].stripe * side) + items_.seat[item].stripe)) + (held ? 1 : 0);
  };
  const Index size = std::ssize(ratings.value);
  const int parts = parts_for_ratings(ratings, context.team);
  std::vector next(parts, std::vector<Index>(start_.size() - 1));
  context.sweep(parts, size, 4, [&](int part, Range range) {
    Index* counts = next[part].data();
    for (Index at = range.begin; at < range.end; ++at) ++counts[bucket_of(at)];
  });
  Index filled = 0;
  for (Index bucket = 0; bucket + 1 < std::ssize(start_); ++bucket) {
    for (std::vector<Index>& own : next) filled += std::exchange(own[bucket], filled);
    start_[bucket + 1] = filled;
  }
  auto* entries = static_cast<Entry*>(pages_.get());
  context.sweep(parts, size, 16, [&](int part, Range range) {
    Index* cursors = next[part].data();
    for (Index at = range.begin; at < range.end; ++at) {
      entries[cursors[bucket_of(at)]++] = {users_.seat[ratings.user[at]].place,
                                           items_.seat[ratings.item[at]].place,
                                           census.standardise(ratings.value[at])};
    }
  });
}

std::span<Entry> Grid::buckets(Index first, Index last) const {
  auto* entries = static_cast<Entry*>(pages_.get());
  return {entries + start_[first], entries + start_[last]};
}

Index Grid::size(Share share) const {
  if (share == Share::kHeldOut) return held_out_;
  return start_.back() - (share == Share::kTraining ? held_out_ : 0);
}

std::span<const Entry> Grid::entries(Block block, Share share) const {
  const Index first = 2 * ((Index{block.user_stripe} * side_) + block.item_stripe);
  return buckets(first + (share == Share::kHeldOut ? 1 : 0),
                 first + (share == Share::kTraining ? 1 : 2));
}

Rated Grid::list_rated(const Census& census, Context& context) const {
  Rated rated{std::vector<Index>(census.user_counts.size() + 1),
              std::vector<std::int32_t>(start_.back())};
  std::partial_sum(census.user_counts.begin(), census.user_counts.end(), rated.start.begin() + 1);
  std::vector<Index> next(users_.original.size());
  std::ranges::transform(users_.original, next.begin(),
                         [&](std::int32_t user) { return rated.start[user]; });
  context.sweep(parts_, side_, 4 * start_.back() / side_, [&](int /*part*/, Range stripes) {
    for (const Entry& entry : buckets(2 * stripes.begin * side_, 2 * stripes.end * side_)) {
      rated.item[next[entry.user]++] = items_.original[entry.item];
    }
  });
  return rated;
}

}  // namespace longgrain::sgd::factor
