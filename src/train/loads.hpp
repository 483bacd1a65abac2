#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "base/index.hpp"
#include "longgrain/machine/profile.hpp"

namespace longgrain::train {

// Throws std::invalid_argument, naming the link or the place.
void check_network(const machine::Network& network);

struct Cost {
  double busy = 0;     // Seconds for all buckets, which go one after another.
  double latency = 0;  // After a bucket has left, while the next may already leave.
};

// The bytes on every link in one step. Each rank has a link to the other ranks of its node, each
// node an interface, and each rack an uplink.
class Loads {
 public:
  explicit Loads(const machine::Network& network)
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

  // The busiest link of each level.
  [[nodiscard]] std::array<double, 3> seconds_by_level() const {
    std::array<double, kLevels> most{};
    for (Index at = 0; at < std::ssize(links_); ++at) {
      most.at(at % kLevels) = std::max(most.at(at % kLevels), seconds(at));
    }
    return most;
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

  [[nodiscard]] const machine::Link& link(int level) const {
    return *std::array{&network_->within_node, &network_->between_nodes, &network_->uplink}.at(
        level);
  }

  [[nodiscard]] double seconds(Index at) const {
    return std::max(links_[at].out, links_[at].in) / link(static_cast<int>(at % kLevels)).bandwidth;
  }

  const machine::Network* network_;
  std::vector<Load> links_;
  std::vector<std::array<bool, kLevels>> uses_;
  double bytes_sent_ = 0;
};

}  // namespace longgrain::train
