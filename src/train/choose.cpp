#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/checks.hpp"
#include "base/monitor.hpp"
#include "base/scramble.hpp"
#include "longgrain/train/model.hpp"
#include "train/tables.hpp"

namespace longgrain::train {
namespace {

// Noise from k steps ago adds |W(t) ... W(t - k) - 11'/n|_F^2 / (n - 1) to the variance. The norm
// is taken exactly, column by column, or for many workers from vectors of random signs.
double spread_of(const Topology& topology, Monitor& monitor) {
  constexpr int kSteps = 32;
  constexpr int kMostExact = 256;
  const int workers = topology.workers();
  const bool exact = workers <= kMostExact;
  const int probes = exact ? workers : std::max(1, kMostExact * kMostExact / workers);
  double total = 0;
  std::vector<double> noise(workers);
  for (int probe = 0; probe < probes; ++probe) {
    monitor.poll();
    for (int rank = 0; rank < workers; ++rank) {
      const double sign = scramble((Index{probe} * workers) + rank) % 2 == 0 ? 1 : -1;
      noise[rank] = exact ? static_cast<double>(rank == probe) : sign / std::sqrt(probes);
    }
    const double mean = std::accumulate(noise.begin(), noise.end(), 0.0) / workers;
    for (int step = 0; step < kSteps; ++step) {
      topology.tables().at(step).mix(noise);
      for (const double value : noise) total += (value - mean) * (value - mean);
    }
  }
  return total / std::max(workers - 1, 1);
}

// Racks first, so that the topologies' near neighbours share one.
std::vector<int> nodes_by_rack(const machine::Network& network) {
  std::vector<std::pair<int, int>> sorted;
  sorted.reserve(network.places.size());
  for (const auto [node, rack] : network.places) sorted.emplace_back(rack, node);
  std::ranges::sort(sorted);
  std::vector<int> nodes;
  nodes.reserve(sorted.size());
  for (const auto [node, rack] : network.places) {
    const auto first = std::ranges::lower_bound(sorted, std::pair(rack, node));
    nodes.push_back(static_cast<int>(first - sorted.begin()));
  }
  return nodes;
}

std::string milliseconds(const Prediction& prediction) {
  const double value = 1e3 * prediction.step_seconds;
  const double unit = value < 10 ? 100 : 1;
  return concat(std::round(value * unit) / unit, " ms");
}

std::string explain(const Choice& choice, const Candidate& chosen, double slack) {
  std::string others;
  for (const Candidate& other : choice.candidates) {
    if (&other == &chosen) continue;
    others += concat(to_string(other.kind), " ", milliseconds(other.prediction), ", ");
  }
  return concat(to_string(chosen.kind), " should take ", milliseconds(chosen.prediction),
                " a step, and mixes best of those within ", 100 * slack, "% of the fastest (",
                others, "all-reduce ", milliseconds(choice.all_reduce), ")");
}

}  // namespace

Topology topology_on(TopologyKind kind, const machine::Network& network) {
  return {kind, nodes_by_rack(network)};
}

Choice choose_topology(const Workload& workload, const machine::Network& network,
                       const SimulationOptions& options, double slack) {
  constexpr double kRounding = 1e-9;
  require_nonnegative("slack", slack);
  Monitor monitor(options.controls);
  Choice choice;
  choice.all_reduce = simulate_all_reduce(workload, network, options);
  // In the order in which ties are settled.
  for (const TopologyKind kind : {TopologyKind::kComplete, TopologyKind::kExponential,
                                  TopologyKind::kAer, TopologyKind::kRing}) {
    const Topology topology = topology_on(kind, network);
    choice.candidates.push_back({kind, simulate_gossip(topology, workload, network, options),
                                 spread_of(topology, monitor)});
  }
  const auto seconds = [](const Candidate& candidate) { return candidate.prediction.step_seconds; };
  const double limit =
      seconds(std::ranges::min(choice.candidates, {}, seconds)) * (1 + slack + kRounding);
  const auto is_near = [&](const Candidate& candidate) { return seconds(candidate) <= limit; };
  const Candidate* chosen = &*std::ranges::find_if(choice.candidates, is_near);
  for (const Candidate& candidate : choice.candidates) {
    if (is_near(candidate) && candidate.spread < chosen->spread - kRounding) chosen = &candidate;
  }
  choice.kind = chosen->kind;
  choice.reason = explain(choice, *chosen, slack);
  return choice;
}

}  // namespace longgrain::train
