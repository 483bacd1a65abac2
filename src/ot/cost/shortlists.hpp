#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>
#include <span>
#include <utility>
#include <vector>

#include "ot/types.hpp"

namespace longgrain::ot {

// For each row, or each column, the few partners with the lowest keys offered so far.
//
// An entry is one integer: the key's leading bits in sortable form, then the partner. Ranking to
// seven digits is plenty, and an insertion becomes a chain of min and max with no branch.
class Shortlists {
 public:
  // Node k wants only keys under limits[k].
  Shortlists(std::vector<double> limits, int capacity)
      : capacity_(capacity),
        limits_(std::move(limits)),
        entries_(limits_.size() * capacity, kEmpty) {}

  [[nodiscard]] int capacity() const { return capacity_; }

  // What a key must be under to be worth offering. It tightens once a list is full.
  [[nodiscard]] std::span<const double> limits() const { return limits_; }

  void reset(Index node, double limit) {
    limits_[node] = limit;
    std::fill_n(&entries_[node * capacity_], capacity_, kEmpty);
  }

  // The key must be under a limit that the node has had, and the partner must be new to it.
  void offer(Index node, Node partner, double key) {
    insert(node, (sortable(std::bit_cast<Entry>(key)) & ~kPartnerBits) | partner);
  }

  // Calls visit(node, partner) for every entry.
  template <class Visit>
  void for_each(const Visit& visit) const {
    for_each_with_key([&](Node node, Node partner, double /*key*/) { visit(node, partner); });
  }

  // The same with each key, rounded down as it is ranked.
  template <class Visit>
  void for_each_with_key(const Visit& visit) const {
    for (Node node = 0; node < std::ssize(limits_); ++node) {
      for (const Entry entry : list(node)) {
        if (entry != kEmpty) visit(node, static_cast<Node>(entry & kPartnerBits), key_of(entry));
      }
    }
  }

  [[nodiscard]] Index size() const {
    return std::ssize(entries_) - std::ranges::count(entries_, kEmpty);
  }

  void absorb(const Shortlists& other, Range nodes) {
    for (Index node = nodes.begin; node < nodes.end; ++node) {
      for (const Entry entry : other.list(node)) {
        if (entry >= list(node).back()) break;
        insert(node, entry);
      }
    }
  }

 private:
  using Entry = std::int64_t;
  static constexpr Entry kPartnerBits = (Entry{1} << 30) - 1;
  static constexpr Entry kEmpty = std::bit_cast<Entry>(kInfinity);

  // Turns a double's bits into an integer of the same order, and back.
  static Entry sortable(Entry bits) {
    return bits ^ ((bits >> 63) & std::numeric_limits<Entry>::max());
  }

  static double key_of(Entry entry) {
    return std::bit_cast<double>(sortable(entry & ~kPartnerBits));
  }

  [[nodiscard]] std::span<const Entry> list(Index node) const {
    return std::span(entries_).subspan(node * capacity_, capacity_);
  }

  void insert(Index node, Entry entry) {
    Entry kept = kEmpty;
    Entry below = std::numeric_limits<Entry>::min();
    for (Entry& held : std::span(entries_).subspan(node * capacity_, capacity_)) {
      kept = std::min(held, std::max(below, entry));
      below = std::exchange(held, kept);
    }
    limits_[node] = std::min(limits_[node], key_of(kept));
  }

  int capacity_;
  std::vector<double> limits_;
  std::vector<Entry> entries_;  // Each node's in rising order.
};

}  // namespace longgrain::ot
