#include <algorithm>
#include <utility>

#include "base/bucket_sort.hpp"
#include "base/monitor.hpp"
#include "base/resources.hpp"
#include "base/text.hpp"
#include "longgrain/io/ratings.hpp"

namespace longgrain::io {
namespace {

void check_lists(const RatingsData& data) {
  const std::size_t size = data.value.size();
  const auto fits = [&](const std::vector<std::int32_t>& numbers, Index ids) {
    return numbers.size() == size &&
           std::ranges::all_of(numbers, [&](Index number) { return number >= 0 && number < ids; });
  };
  if (!fits(data.user, std::ssize(data.user_ids)) || !fits(data.item, std::ssize(data.item_ids)) ||
      (!data.time.empty() && data.time.size() != size)) {
    reject("the lists of ratings must have one length, and an id for each user and item");
  }
}

template <class T>
void remove_marked(std::vector<T>& list, const std::vector<bool>& marked) {
  std::size_t kept = 0;
  for (std::size_t at = 0; at < list.size(); ++at) {
    if (!marked[at]) list[kept++] = list[at];
  }
  list.resize(kept);
}

struct Listing {
  std::int32_t user, item;
  Index row;
};

// Visits each user's ratings together, in the order in which they are listed.
template <class Visit>
void visit_by_user(const RatingsData& data, const Visit& visit) {
  const Index size = std::ssize(data.value);
  const auto listing = [&](Index row) { return Listing{data.user[row], data.item[row], row}; };
  if (std::ranges::is_sorted(data.user)) {  // As in most files.
    for (Index row = 0; row < size; ++row) visit(listing(row));
    return;
  }
  require_memory(2 * sizeof(Listing) * static_cast<double>(size), "looking for repeats",
                 "keep them, or sort the file by user");
  std::vector<Listing> listings(size);
  for (Index row = 0; row < size; ++row) listings[row] = listing(row);
  const Buckets<Listing> sorted = bucket_sort<Listing>(
      listings, std::ssize(data.user_ids), [](const Listing& entry) { return entry.user; });
  for (const Listing& entry : sorted.items) visit(entry);
}

}  // namespace

std::int64_t merge_repeats(RatingsData& data, Repeats rule, const Controls& controls) {
  check_lists(data);
  Monitor monitor(controls);
  struct Kept {
    std::int32_t user = -1;
    Index row = 0;
    double count = 0;
  };
  std::vector<Kept> by_item(data.item_ids.size());
  std::vector<bool> removed(data.value.size());
  Index seen = 0;
  Index repeats = 0;
  visit_by_user(data, [&](const Listing& listing) {
    const auto [user, item, row] = listing;
    monitor.poll_every(65536, seen++);
    Kept& kept = by_item[item];
    if (kept.user != user) {
      kept = {user, row, 1};
      return;
    }
    ++repeats;
    const double mean =
        data.value[kept.row] + ((data.value[row] - data.value[kept.row]) / ++kept.count);
    const bool is_older = !data.time.empty() && data.time[row] < data.time[kept.row];
    removed[is_older ? row : std::exchange(kept.row, row)] = true;
    if (rule == Repeats::kMean) data.value[kept.row] = mean;
  });
  if (repeats == 0) return 0;
  remove_marked(data.user, removed);
  remove_marked(data.item, removed);
  remove_marked(data.value, removed);
  remove_marked(data.time, removed);
  return repeats;
}

}  // namespace longgrain::io
