#include "train/loads.hpp"

#include <cmath>
#include <utility>

#include "base/checks.hpp"

namespace longgrain::train {
namespace {

void check(const machine::Link& link, const char* name) {
  require_nonnegative(concat(name, ".latency"), link.latency);
  if (std::isnan(link.bandwidth) || link.bandwidth <= 0) {
    reject(name, ".bandwidth is ", link.bandwidth, ", but must be above 0");
  }
}

}  // namespace

void check_network(const machine::Network& network) {
  check(network.within_node, "within_node");
  check(network.between_nodes, "between_nodes");
  check(network.uplink, "uplink");
  const int ranks = network.ranks();
  std::vector<int> rack_of(ranks, -1);
  for (int rank = 0; rank < ranks; ++rank) {
    const auto [node, rack] = network.places[rank];
    if (std::min(node, rack) < 0 || std::max(node, rack) >= ranks) {
      reject("places[", rank, "] is node ", node, " in rack ", rack, ", but with ", ranks,
             " ranks both must be from 0 to ", ranks - 1);
    }
    if (const int other = std::exchange(rack_of[node], rack); other >= 0 && other != rack) {
      reject("node ", node, " is in racks ", other, " and ", rack, ", but must lie in one");
    }
  }
}

}  // namespace longgrain::train
