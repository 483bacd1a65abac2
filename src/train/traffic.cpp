#include "train/traffic.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "train/checks.hpp"

namespace longgrain::train {
namespace {

using machine::Link;
using machine::Network;

void check(const Link& link, const char* name) {
  require_nonnegative(concat(name, ".latency").c_str(), link.latency);
  if (std::isnan(link.bandwidth) || link.bandwidth <= 0) {
    reject(name, ".bandwidth is ", link.bandwidth, ", but must be above 0");
  }
}

void check(const Network& network) {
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

void check(const Workload& workload) {
  require_nonnegative("model_bytes", workload.model_bytes);
  require_nonnegative("compute_seconds", workload.compute_seconds);
  require_nonnegative("update_seconds", workload.update_seconds);
  require_count("buckets", workload.buckets);
  require_count("all_reduce_buckets", workload.all_reduce_buckets.value_or(1));
  require_fraction("backward_share", workload.backward_share);
}

// The bytes on every link in one step. Each rank has a link to the other ranks of its node, each
// node an interface, and each rack an uplink.
class Loads {
 public:
  explicit Loads(const Network& network)
      : network_(&network), links_(Index{kLevels} * network.ranks()), uses_(network.ranks()) {}

  // Returns the flow's latency.
  double add_flow(int from, int to, double bytes) {
    bytes_sent_ += bytes;
    double latency = 0;
    for (const Level level : {kRank, kNode, kRack}) {
      const bool apart = index(from, level) != index(to, level);
      if (level == kRank ? index(from, kNode) != index(to, kNode) : !apart) continue;
      links_[index(from, level)].out += bytes;
      links_[index(to, level)].in += bytes;
      uses_[from].at(level) = uses_[to].at(level) = true;
      latency += link(level).latency;
    }
    return latency;
  }

  // As add_flow between every two of the group, but in time linear in its size.
  void add_all_to_all(std::span<const int> group, double bytes) {
    const auto size = static_cast<int>(group.size());
    bytes_sent_ += bytes * size * (size - 1);
    const auto count = [&](int change) {
      for (const int rank : group) {
        for (const Level level : {kNode, kRack}) links_[index(rank, level)].members += change;
      }
    };
    count(1);
    for (const int rank : group) {
      const int in_node = links_[index(rank, kNode)].members;
      const std::array peers{in_node - 1, size - in_node,
                             size - links_[index(rank, kRack)].members};
      for (const Level level : {kRank, kNode, kRack}) {
        links_[index(rank, level)].out += bytes * peers.at(level);
        links_[index(rank, level)].in += bytes * peers.at(level);
        uses_[rank].at(level) = peers.at(level) > 0;
      }
    }
    count(-1);
  }

  // For the slowest link and the longest way that any of these ranks uses.
  [[nodiscard]] Cost cost(std::span<const int> ranks, Cost worst = {}) const {
    for (const int rank : ranks) {
      std::array<double, kLevels> latency{};
      for (const Level level : {kRank, kNode, kRack}) {
        if (!uses_[rank].at(level)) continue;
        worst.busy = std::max(worst.busy, seconds(index(rank, level)));
        latency.at(level) = link(level).latency;
      }
      worst.latency = std::max({worst.latency, latency[kRank], latency[kNode] + latency[kRack]});
    }
    return worst;
  }

  void add_seconds_to(std::vector<double>& totals) const {
    totals.resize(links_.size());
    for (Index at = 0; at < std::ssize(links_); ++at) totals[at] += seconds(at);
  }

  [[nodiscard]] double bytes_sent() const { return bytes_sent_; }

 private:
  enum Level : std::uint8_t { kRank, kNode, kRack, kLevels };  // NOLINT: used as an index

  struct Load {
    double out = 0;
    double in = 0;
    int members = 0;  // Of the group at hand.
  };

  [[nodiscard]] Index index(int rank, Level level) const {
    const auto [node, rack] = network_->places[rank];
    return (Index{kLevels} * std::array{rank, node, rack}.at(level)) + level;
  }

  [[nodiscard]] const Link& link(int level) const {
    return *std::array{&network_->within_node, &network_->between_nodes, &network_->uplink}.at(
        level);
  }

  [[nodiscard]] double seconds(Index at) const {
    return std::max(links_[at].out, links_[at].in) / link(static_cast<int>(at % kLevels)).bandwidth;
  }

  const Network* network_;
  std::vector<Load> links_;
  std::vector<std::array<bool, kLevels>> uses_;
  double bytes_sent_ = 0;
};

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
  check(network);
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
  check(network);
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
