#pragma once

#include <span>
#include <utility>
#include <vector>

#include "ot/types.hpp"

namespace longgrain::ot {

// For each row, or each column, the few partners with the lowest keys offered so far.
class Shortlists {
 public:
  // Node k accepts only keys under limits[k].
  Shortlists(std::vector<double> limits, int capacity)
      : capacity_(capacity),
        limits_(std::move(limits)),
        sizes_(limits_.size()),
        keys_(limits_.size() * capacity),
        partners_(keys_.size()) {}

  [[nodiscard]] int capacity() const { return capacity_; }

  // What a key must be under to get in. It tightens once a list is full.
  [[nodiscard]] std::span<const double> limits() const { return limits_; }

  void offer(Index node, Node partner, double key) {
    if (key >= limits_[node]) return;
    double* keys = &keys_[node * capacity_];
    Node* partners = &partners_[node * capacity_];
    int place = sizes_[node] < capacity_ ? sizes_[node]++ : capacity_ - 1;
    for (; place > 0 && keys[place - 1] > key; --place) {
      keys[place] = keys[place - 1];
      partners[place] = partners[place - 1];
    }
    keys[place] = key;
    partners[place] = partner;
    if (sizes_[node] == capacity_) limits_[node] = keys[capacity_ - 1];
  }

  // Lowest key first.
  [[nodiscard]] std::span<const Node> partners(Index node) const {
    return std::span(partners_).subspan(node * capacity_, sizes_[node]);
  }

  void absorb(const Shortlists& other, Range nodes) {
    for (Index node = nodes.begin; node < nodes.end; ++node) {
      for (Index at = node * capacity_; at < (node * capacity_) + other.sizes_[node]; ++at) {
        offer(node, other.partners_[at], other.keys_[at]);
      }
    }
  }

 private:
  int capacity_;
  std::vector<double> limits_;
  std::vector<int> sizes_;
  std::vector<double> keys_;
  std::vector<Node> partners_;
};

}  // namespace longgrain::ot
