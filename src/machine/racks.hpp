// Finding racks. An uplink that is as fast as a node shows only when several pairs load it at once.
#pragma once

#include <vector>

#include "machine/infer_network.hpp"

namespace longgrain::machine {

struct TimedRound {
  Round pairs;                  // Of nodes.
  std::vector<double> seconds;  // For each pair.
};

// Two pairs on an uplink that has room for one take twice as long. Less than this is noise.
inline constexpr double kHeldBack = 1.5;

// Up to `most` different ways to pair off the nodes. Of an odd number, one sits out.
std::vector<Round> pairings(int nodes, int most);

// Each node's rack, numbered by first appearance. A pair that took over kHeldBack times `fastest`
// lies in two racks.
std::vector<int> find_racks(int nodes, const std::vector<TimedRound>& rounds, double fastest);

}  // namespace longgrain::machine
