#include "plan/resources.hpp"

#include <cmath>
#include <limits>
#include <set>

#include "base/text.hpp"

namespace longgrain::plan {

std::string_view to_string(Bottleneck bottleneck) {
  constexpr std::array kNames{"compute",     "stragglers",    "memory", "latency",
                              "within_node", "between_nodes", "uplink"};
  return kNames.at(static_cast<std::size_t>(bottleneck));
}

machine::Profile slowed(machine::Profile profile, Bottleneck resource, double factor) {
  auto& [host, network] = profile;
  const auto slow = [&](Bottleneck owner, double& rate) {
    if (owner != resource) return;
    rate = factor > 0 ? rate / factor : std::numeric_limits<double>::infinity();
  };
  slow(Bottleneck::kCompute, host.flop_rate);
  slow(Bottleneck::kMemory, host.memory_bandwidth);
  slow(Bottleneck::kWithinNode, network.within_node.bandwidth);
  slow(Bottleneck::kBetweenNodes, network.between_nodes.bandwidth);
  slow(Bottleneck::kUplink, network.uplink.bandwidth);
  if (resource == Bottleneck::kLatency) {
    for (machine::Link* link : {&network.within_node, &network.between_nodes, &network.uplink}) {
      link->latency *= factor;
    }
  }
  return profile;
}

int count_nodes(const machine::Network& network) {
  std::set<int> nodes;
  for (const machine::Place& place : network.places) nodes.insert(place.node);
  return static_cast<int>(nodes.size());
}

void require_positive(const char* name, std::optional<double> value) {
  if (value && (!std::isfinite(*value) || *value <= 0)) {
    reject(name, " is ", *value, ", but must be finite and above 0");
  }
}

}  // namespace longgrain::plan
