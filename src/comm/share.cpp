#include "comm/share.hpp"

#include <algorithm>
#include <array>

#include "base/resources.hpp"
#include "base/team.hpp"

#ifdef __linux__
#include <sched.h>

#include <bit>
#endif

namespace longgrain::comm {
namespace {

// A launcher may have bound each rank to cores of its own, which must not be divided again.
auto affinity_mask() {
#ifdef __linux__
  cpu_set_t mask{};
  sched_getaffinity(0, sizeof(mask), &mask);
  return std::bit_cast<std::array<std::byte, sizeof(mask)>>(mask);
#else
  return 0;
#endif
}

}  // namespace

NodeShare share_of_node(Communicator& communicator) {
  const std::vector<int> nodes = communicator.nodes();
  const int self = communicator.rank();
  const auto masks = communicator.all_gather(affinity_mask());
  int sharers = 1;
  for (int rank = 0; rank < communicator.size(); ++rank) {
    if (rank != self && nodes[rank] == nodes[self] && masks[rank] == masks[self]) ++sharers;
  }
  return {static_cast<int>(std::ranges::count(nodes, nodes[self])),
          std::clamp(available_cores() / sharers, 1, Team::kMaxThreads)};
}

}  // namespace longgrain::comm
