#include "sgd/factor/census.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "base/text.hpp"

namespace longgrain::sgd::factor {
namespace {

// The model is in float32, in the ratings' own units.
constexpr double kLargestRating = 1e30;
constexpr double kSmallestSpread = 1e-30;

// The sums are of differences from the first rating, so that a large offset costs no digits.
struct Moments {
  double sum = 0;
  double squares = 0;
  double lowest = kLargestRating;
  double highest = -kLargestRating;

  void add(const Moments& other) {
    sum += other.sum;
    squares += other.squares;
    lowest = std::min(lowest, other.lowest);
    highest = std::max(highest, other.highest);
  }
};

struct Tally {
  std::vector<Index> user_counts, item_counts;
  Moments moments;
};

void count(const Ratings& ratings, Range range, Tally& tally) {
  Moments moments;
  const double origin = ratings.value[0];
  for (Index at = range.begin; at < range.end; ++at) {
    const std::int32_t user = ratings.user[at];
    const std::int32_t item = ratings.item[at];
    const double value = ratings.value[at];
    if (user < 0 || user >= ratings.users || item < 0 || item >= ratings.items) {
      reject("rating ", at, " is of item ", item, " by user ", user, ", but there are ",
             ratings.items, " items and ", ratings.users, " users, numbered from 0");
    }
    if (!(std::abs(value) <= kLargestRating)) {
      reject("rating ", at, " is ", value, ", but must be finite and at most ", kLargestRating,
             " in size");
    }
    ++tally.user_counts[user];
    ++tally.item_counts[item];
    moments.add({value - origin, (value - origin) * (value - origin), value, value});
  }
  tally.moments.add(moments);
}

void add_to(std::vector<Index>& total, const std::vector<Index>& counts) {
  std::ranges::transform(total, counts, total.begin(), std::plus());
}

}  // namespace

Conflicts Census::conflicts(Index ratings) const {
  const Index user = std::ranges::max(user_counts);
  const Index item = std::ranges::max(item_counts);
  const auto share = [&](Index terms) {
    return static_cast<double>(std::min(terms, ratings)) / static_cast<double>(ratings);
  };
  return {2, share(std::max(user, item)), share(user + item - 1)};
}

int parts_for_ratings(const Ratings& ratings, const Team& team) {
  // Each part keeps counts of its own, which must not outweigh its ratings.
  const Index grain = std::max(Index{1} << 15, Index{ratings.users} + ratings.items);
  return team.parts_for(std::ssize(ratings.value), grain);
}

Census take_census(const Ratings& ratings, Context& context) {
  const Index size = std::ssize(ratings.value);
  const int parts = parts_for_ratings(ratings, context.team);
  std::vector<Tally> tallies(
      parts, {std::vector<Index>(ratings.users), std::vector<Index>(ratings.items)});
  context.sweep(parts, size, 4,
                [&](int part, Range range) { count(ratings, range, tallies[part]); });
  Tally& total = tallies[0];
  for (int part = 1; part < parts; ++part) {
    add_to(total.user_counts, tallies[part].user_counts);
    add_to(total.item_counts, tallies[part].item_counts);
    total.moments.add(tallies[part].moments);
  }

  const auto [sum, squares, lowest, highest] = total.moments;
  const double spread = highest - lowest;
  if (spread > 0 && spread < kSmallestSpread) {
    reject("the ratings span only ", spread, ", but must be equal or span at least ",
           kSmallestSpread);
  }
  const double offset = sum / static_cast<double>(size);
  const double variance = (squares / static_cast<double>(size)) - (offset * offset);
  return {std::move(total.user_counts),
          std::move(total.item_counts),
          ratings.value[0] + offset,
          variance > 0 ? std::sqrt(variance) : 1,
          lowest,
          highest};
}

}  // namespace longgrain::sgd::factor
