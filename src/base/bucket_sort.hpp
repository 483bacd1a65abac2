#pragma once

#include <numeric>
#include <span>
#include <vector>

#include "base/index.hpp"

namespace longgrain {

template <class Item>
struct Buckets {
  std::vector<Index> start;
  std::vector<Item> items;

  [[nodiscard]] std::span<const Item> operator[](Index key) const {
    return std::span(items).subspan(start[key], start[key + 1] - start[key]);
  }
  [[nodiscard]] std::span<Item> operator[](Index key) {
    return std::span(items).subspan(start[key], start[key + 1] - start[key]);
  }
};

// A stable counting sort, for keys in [0, keys).
template <class Item, class KeyOf>
Buckets<Item> bucket_sort(std::span<const Item> items, Index keys, const KeyOf& key_of) {
  Buckets<Item> buckets{std::vector<Index>(keys + 2), std::vector<Item>(items.size())};
  for (const Item& item : items) ++buckets.start[key_of(item) + 2];
  std::partial_sum(buckets.start.begin(), buckets.start.end(), buckets.start.begin());
  for (const Item& item : items) buckets.items[buckets.start[key_of(item) + 1]++] = item;
  buckets.start.pop_back();
  return buckets;
}

}  // namespace longgrain
