#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <vector>

namespace longgrain {

// A priority queue for keys from 0 up that are never less than the latest one taken, as in
// Dijkstra's method. An item waits in the bucket of the highest bit in which it differs from that.
template <class Value>
class RadixHeap {
 public:
  struct Item {
    std::int64_t key;
    Value value;
  };

  [[nodiscard]] bool empty() const { return filled_ == 0; }

  void clear() {
    for (; filled_ != 0; filled_ &= filled_ - 1) buckets_[std::countr_zero(filled_)].clear();
    latest_ = 0;
  }

  void push(Item item) {
    const auto bucket = std::bit_width(static_cast<std::uint64_t>(item.key ^ latest_));
    buckets_[bucket].push_back(item);
    filled_ |= std::uint64_t{1} << bucket;
  }

  Item pop() {
    if (buckets_[0].empty()) {
      std::vector<Item>& lowest = buckets_[std::countr_zero(filled_)];
      filled_ &= filled_ - 1;
      latest_ = std::ranges::min(lowest, {}, &Item::key).key;
      for (const Item& item : lowest) push(item);
      lowest.clear();
    }
    const Item item = buckets_[0].back();
    buckets_[0].pop_back();
    filled_ &= ~static_cast<std::uint64_t>(buckets_[0].empty());
    return item;
  }

 private:
  std::array<std::vector<Item>, 64> buckets_;
  std::uint64_t filled_ = 0;
  std::int64_t latest_ = 0;
};

}  // namespace longgrain
