#pragma once

#include <cstdint>
#include <string_view>

namespace longgrain::plan {

/// What a choice's time depends on most. The last three are the bandwidths of `machine::Network`.
enum class Bottleneck : std::uint8_t {
  kCompute,
  kStragglers,
  kMemory,
  kLatency,
  kWithinNode,
  kBetweenNodes,
  kUplink,
};

/// A bottleneck's name: "compute", "stragglers", "memory", "latency", "within_node",
/// "between_nodes" or "uplink".
[[nodiscard]] std::string_view to_string(Bottleneck bottleneck);

}  // namespace longgrain::plan
