// From timed exchanges to a network's profile. Nothing here communicates or reads a clock, so ranks
// that are told the same timings ask the same questions and reach the same answer.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "longgrain/machine/profile.hpp"

namespace longgrain::machine {

inline constexpr std::int64_t kMaxProbeBytes = std::int64_t{16} << 20;

// Pairs of ranks that exchange at the same time. No rank is in two.
using Round = std::vector<std::pair<int, int>>;

// After a barrier, both ranks of each pair send each other `bytes`, `repeats` times over. Returns,
// alike on all ranks, the seconds that one exchange took in each pair, on its slower side.
using RoundTimer =
    std::function<std::vector<double>(const Round& round, std::int64_t bytes, int repeats)>;

// `hosts` names each rank's machine. A link that no two ranks use keeps its default, and costs
// nothing. Racks show only where an uplink holds pairs back.
Network infer_network(const std::vector<std::string>& hosts, const RoundTimer& timer);

}  // namespace longgrain::machine
