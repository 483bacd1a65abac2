#include "ot/exact/refined_plan.hpp"

#include <algorithm>

#include "base/bucket_sort.hpp"

namespace longgrain::ot {
namespace {

using Member = Groups::Member;

// Hands out each group's mass, one member after another.
class Queues {
 public:
  explicit Queues(const Groups& groups)
      : members_(bucket_sort<Member>(groups.members, std::ssize(groups.masses),
                                     [](const Member& member) { return member.group; })),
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

}  // namespace

std::vector<Arc> refined_plan(std::span<const Arc> plan, const CoarseProblem& coarse) {
  Queues rows(coarse.rows);
  Queues columns(coarse.columns);
  std::vector<Arc> refined;
  for (Arc whole : plan) {
    while (whole.flow > 0) {
      Member* from = rows.front(whole.row);
      Member* to = columns.front(whole.column);
      if (from == nullptr || to == nullptr) break;
      const double flow = std::min({whole.flow, from->mass, to->mass});
      for (double* left : {&whole.flow, &from->mass, &to->mass}) *left -= flow;
      refined.push_back({.row = from->node, .column = to->node, .flow = flow});
    }
  }
  return refined;
}

}  // namespace longgrain::ot
