// What an exchange costs on a network. All flows of a step are taken to run at once, so a link
// needs the sum of its flows over its bandwidth, and an exchange ends when its most loaded link
// does.
#pragma once

#include <vector>

#include "longgrain/train/model.hpp"
#include "train/loads.hpp"
#include "train/tables.hpp"

namespace longgrain::train {

struct Traffic {
  std::vector<std::vector<Cost>> costs;  // By phase, then by group, or by rank if it has no groups.
  double busiest_link = 0;               // Seconds in a step, averaged over the period.
  double bytes_sent = 0;                 // By a rank in a step, on average.
};

// Both check their arguments.
Traffic gossip_traffic(const Topology& topology, const Workload& workload,
                       const machine::Network& network);

// One ring in the order of the ranks.
struct AllReduce {
  AllReduce(const Workload& workload, const machine::Network& network);

  // The length of a step, if the last rank that it waits for computes for this long.
  [[nodiscard]] double step_seconds(double compute_seconds) const;

  int buckets;
  double backward_share;
  double update_seconds;
  double busy;
  double bytes_sent;
};

}  // namespace longgrain::train
