#include "train/traffic.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "base/checks.hpp"
#include "train/loads.hpp"

namespace longgrain::train {
namespace {

using machine::Network;

void check(const Workload& workload) {
  require_nonnegative("model_bytes", workload.model_bytes);
  require_nonnegative("compute_seconds", workload.compute_seconds);
  require_nonnegative("update_seconds", workload.update_seconds);
  require_count("buckets", workload.buckets);
  require_count("all_reduce_buckets", workload.all_reduce_buckets.value_or(1));
  require_fraction("backward_share", workload.backward_share);
}

// Returns the latency of the 2 (g - 1) hops that a piece makes.
double add_ring(Loads& loads, std::span<const int> ring, double model_bytes) {
  const Index size = std::ssize(ring);
  const double laps = 2 * static_cast<double>(size - 1) / static_cast<double>(size);
  double lap_latency = 0;
  for (Index k = 0; size > 1 && k < size; ++k) {
    lap_latency += loads.add_flow(ring[k], ring[(k + 1) % size], laps * model_bytes);
  }
  return laps * lap_latency;
}

std::vector<int> in_order(int ranks) {
  std::vector<int> order(ranks);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

std::vector<Cost> group_costs(const Lists& groups, const Workload& workload, Loads& loads) {
  const bool everyone = groups.size() == 1;
  const bool by_ring = (everyone ? workload.of_everyone : workload.of_groups) == Reduction::kRing;
  std::vector<Cost> costs(groups.size());
  for (int group = 0; group < groups.size(); ++group) {
    const auto size = static_cast<int>(groups[group].size());
    if (size > 2 && by_ring) {
      const std::vector<int> ranks = in_order(everyone ? size : 0);
      // A ring finishes one bucket before it begins the next.
      costs[group].busy = workload.buckets *
                          add_ring(loads, everyone ? ranks : groups[group], workload.model_bytes);
    } else if (size > 1) {
      loads.add_all_to_all(groups[group], 2 * workload.model_bytes / size);
    }
  }
  for (int group = 0; group < groups.size(); ++group) {
    const Cost cost = loads.cost(groups[group]);
    costs[group].busy += cost.busy;
    if (groups[group].size() <= 2) {
      costs[group].latency = cost.latency;
    } else if (!by_ring) {
      costs[group].latency = 2 * cost.latency;
    }
  }
  return costs;
}

std::vector<Cost> rank_costs(const Phase& phase, const Workload& workload, Loads& loads) {
  const int ranks = phase.targets.size();
  for (int rank = 0; rank < ranks; ++rank) {
    for (const int to : phase.targets[rank]) loads.add_flow(rank, to, workload.model_bytes);
  }
  std::vector<Cost> costs(ranks);
  for (int rank = 0; rank < ranks; ++rank) {
    costs[rank] = loads.cost(phase.sources[rank],
                             loads.cost(phase.targets[rank], loads.cost(std::array{rank})));
  }
  return costs;
}

}  // namespace

Traffic gossip_traffic(const Topology& topology, const Workload& workload, const Network& network) {
  check(workload);
  check_network(network);
  if (network.ranks() != topology.workers()) {
    reject("the network has ", network.ranks(), " ranks, but the topology has ",
           topology.workers());
  }
  Traffic traffic;
  std::vector<double> link_seconds;
  for (const Phase& phase : topology.tables().phases) {
    Loads loads(network);
    traffic.costs.push_back(phase.grouped() ? group_costs(phase.groups, workload, loads)
                                            : rank_costs(phase, workload, loads));
    loads.add_seconds_to(link_seconds);
    traffic.bytes_sent += loads.bytes_sent() / network.ranks() / topology.period();
  }
  traffic.busiest_link = std::ranges::max(link_seconds) / topology.period();
  return traffic;
}

AllReduce::AllReduce(const Workload& workload, const Network& network)
    : backward_share(workload.backward_share), update_seconds(workload.update_seconds) {
  constexpr double kDdpBucketBytes = 25 * 0x1p20;
  check(workload);
  check_network(network);
  require_count("the number of ranks", network.ranks());
  buckets = workload.all_reduce_buckets.value_or(
      static_cast<int>(std::clamp(std::ceil(workload.model_bytes / kDdpBucketBytes), 1.0, 1e9)));
  Loads loads(network);
  const std::vector<int> ring = in_order(network.ranks());
  const double latency = add_ring(loads, ring, workload.model_bytes);
  busy = loads.cost(ring).busy + (buckets * latency);
  bytes_sent = loads.bytes_sent() / network.ranks();
}

double AllReduce::step_seconds(double compute_seconds) const {
  const double backward = backward_share * compute_seconds;
  return compute_seconds - backward + update_seconds +
         std::max(backward + (busy / buckets), (backward / buckets) + busy);
}

}  // namespace longgrain::train
