#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "base/bucket_sort.hpp"
#include "ot/types.hpp"

namespace longgrain::ot {

// Hands out each group's mass, one member after another. A Member has a node, a group and a mass.
template <class Member>
class MemberQueues {
 public:
  MemberQueues(std::span<const Member> members, Index groups)
      : members_(bucket_sort(members, groups, [](const Member& member) { return member.group; })),
        next_(members_.start) {}

  // Null once the group has no mass left.
  Member* front(Node group) {
    Index& at = next_[group];
    while (at < members_.start[group + 1] && members_.items[at].mass <= 0) ++at;
    return at < members_.start[group + 1] ? &members_.items[at] : nullptr;
  }

 private:
  Buckets<Member> members_;
  std::vector<Index> next_;
};

// A plan between groups, split among their members. Each part keeps the cost of its whole.
template <class Entry, class Mass, class Member>
std::vector<Entry> split_shipments(std::span<const Entry> plan, Mass Entry::* amount,
                                   MemberQueues<Member> rows, MemberQueues<Member> columns) {
  std::vector<Entry> parts;
  for (Entry whole : plan) {
    while (whole.*amount > 0) {
      Member* from = rows.front(whole.row);
      Member* to = columns.front(whole.column);
      if (from == nullptr || to == nullptr) break;
      const Mass part = std::min({whole.*amount, from->mass, to->mass});
      for (Mass* left : {&(whole.*amount), &from->mass, &to->mass}) *left -= part;
      parts.push_back({from->node, to->node, whole.cost, part});
    }
  }
  return parts;
}

}  // namespace longgrain::ot
