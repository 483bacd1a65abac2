// What the cost models know of a machine. A profile is measured, or described by hand.
#pragma once

#include <limits>
#include <optional>
#include <string>
#include <vector>

namespace longgrain::machine {

/// A latency and a bandwidth. A message of n bytes takes latency + n / bandwidth. Links are full
/// duplex, so each direction has the whole bandwidth. The default link costs nothing.
struct Link {
  double latency = 0;                                          ///< Seconds, one way.
  double bandwidth = std::numeric_limits<double>::infinity();  ///< Bytes per second.

  [[nodiscard]] double seconds(double bytes) const { return latency + (bytes / bandwidth); }
};

/// Where a rank runs. Nodes and racks are numbered from 0, and a node lies in one rack.
struct Place {
  int node = 0;
  int rack = 0;

  bool operator==(const Place&) const = default;
};

/// Where the ranks run, and the links between them.
struct Network {
  std::vector<Place> places;  ///< One for each rank.
  Link within_node;           ///< Between two ranks of a node.
  Link between_nodes;         ///< A node's interface, whose bandwidth its ranks share.
  /// A rack's uplink, whose bandwidth is shared by all that leaves the rack. Between racks, its
  /// latency adds to that of `between_nodes`.
  Link uplink;

  [[nodiscard]] int ranks() const { return static_cast<int>(places.size()); }
};

/// The first NVIDIA GPU that a rank sees, as its driver describes it.
struct Gpu {
  std::string name;
  int count = 0;  ///< Of all that the rank sees.
  int multiprocessors = 0;
  double memory_bytes = 0;
  /// Bytes per second, from the memory's clock and bus.
  double memory_bandwidth = std::numeric_limits<double>::infinity();
};

/// What one rank computes with. A figure that is not known is infinite, and costs nothing.
struct Host {
  int cores = 1;
  std::string instruction_set;  ///< As LONGGRAIN_SIMD names it, such as "avx2".
  /// Bytes per second, read plus written, with all of `cores` streaming.
  double memory_bandwidth = std::numeric_limits<double>::infinity();
  double memory_bytes = std::numeric_limits<double>::infinity();  ///< Its share of what is free.
  std::vector<double> cache_bytes;  ///< Of a core's data caches, nearest first, shared or not.
  /// Float64 operations per second, with all of `cores` multiplying and adding in registers.
  double flop_rate = std::numeric_limits<double>::infinity();
  /// How many times faster a rank computes while the others idle, as when they share its core.
  double crowding = 1;
  std::optional<Gpu> gpu;
};

/// A machine or a cluster, measured or described.
struct Profile {
  Host host;  ///< Where the ranks differ, the least of each figure.
  Network network;
};

}  // namespace longgrain::machine
