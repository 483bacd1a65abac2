#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <vector>

#include "base/index.hpp"

namespace longgrain {

class DisjointSets {
 public:
  using Member = std::int32_t;

  explicit DisjointSets(Index count) : leader_(count) {
    std::iota(leader_.begin(), leader_.end(), 0);
  }

  // The lowest member of its set.
  Member find(Member member) {
    while (leader_[member] != member) member = leader_[member] = leader_[leader_[member]];
    return member;
  }

  // False if they were in one set already.
  bool unite(Member first, Member second) {
    first = find(first);
    second = find(second);
    leader_[std::max(first, second)] = std::min(first, second);
    return first != second;
  }

 private:
  std::vector<Member> leader_;
};

}  // namespace longgrain
