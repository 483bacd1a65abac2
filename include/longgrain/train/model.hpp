// How long a training step takes, with gossip and with all-reduce as in PyTorch's DDP.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "longgrain/base/controls.hpp"
#include "longgrain/machine/profile.hpp"
#include "longgrain/train/topology.hpp"

namespace longgrain::train {

/// The units of Wang et al., "From promise to practice": with N workers, a bucket's forward pass
/// takes 1 / N and its backward pass 2 / N.
struct UnitModel {
  int workers = 1;    ///< N
  int buckets = 1;    ///< b
  double update = 0;  ///< theta, for one bucket.
  double reduce = 0;  ///< gamma, the all-reduce of one bucket.
  double gossip = 1;  ///< omega, a bucket's gossip as a fraction of its all-reduce.
};

/// A step with all-reduce: b / N + b theta + max(2 b / N + gamma, 2 / N + b gamma).
double all_reduce_time(const UnitModel& model);

/// A step with gossip: max(3 b / N + b theta, b omega gamma).
double gossip_time(const UnitModel& model);

/// How a group of g > 2 forms its mean. Either way each rank sends 2 (g - 1) / g models.
enum class Reduction : std::uint8_t {
  kRing,   ///< Around a ring, which crosses into each node once, but takes 2 (g - 1) hops.
  kParts,  ///< Each rank gets one part from all the others and returns its mean: two hops.
};

/// One worker's step.
struct Workload {
  double model_bytes = 0;      ///< As they travel, so half as many in bfloat16.
  double compute_seconds = 0;  ///< Forward and backward.
  double update_seconds = 0;
  int buckets = 1;                           ///< Gossip's.
  Reduction of_groups = Reduction::kRing;    ///< A ring follows `Exchange::group`.
  Reduction of_everyone = Reduction::kRing;  ///< A ring follows the ranks, as Gloo's does.

  double backward_share = 2.0 / 3;  ///< Of the compute time. All-reduce can overlap only this.
  std::optional<int> all_reduce_buckets;  ///< By default one for each 25 MiB, as in DDP.
};

/// A step's predicted time and traffic.
struct Prediction {
  double step_seconds = 0;
  double wait_seconds = 0;  ///< Of a step, for the average rank.
  double bytes_sent = 0;    ///< In a step, by the average rank.
};

/// Predicts a step in closed form, with no stragglers. Gossip's is a mean over the period for the
/// slowest rank, and leaves out how the ranks hold each other up where their links differ.
Prediction predict_gossip(const Topology& topology, const Workload& workload,
                          const machine::Network& network);
Prediction predict_all_reduce(const Workload& workload, const machine::Network& network);

/// Every worker's compute takes the same time in every step.
struct NoStragglers {};

/// Each worker's compute takes longer by an exponential variable, drawn anew in each step.
struct ExponentialDelay {
  double mean_seconds = 0;
};

/// Each worker's compute takes `seconds` longer with this probability in each step.
struct OccasionalDelay {
  double probability = 0;
  double seconds = 0;
};

/// Compute times are drawn from these, in place of `Workload::compute_seconds`.
struct MeasuredTimes {
  std::vector<std::vector<double>> seconds;  ///< One list for all ranks, or one for each.
};

/// How the workers' compute times vary.
using Stragglers = std::variant<NoStragglers, ExponentialDelay, OccasionalDelay, MeasuredTimes>;

/// The stragglers, length and seed of a simulation.
struct SimulationOptions {
  Stragglers stragglers;
  std::optional<int> steps;  ///< From 128 to 4,096 by default: more, the fewer ranks there are.
  std::uint64_t seed = 0;
  Controls controls;  ///< Only its callbacks are used.
};

/// Follows every rank through steps of gossip. A rank waits for what its peers sent in their last
/// step.
Prediction simulate_gossip(const Topology& topology, const Workload& workload,
                           const machine::Network& network, const SimulationOptions& options = {});

/// Follows every rank through steps of all-reduce. A rank waits for this step of every other,
/// except for the `backups` slowest.
Prediction simulate_all_reduce(const Workload& workload, const machine::Network& network,
                               const SimulationOptions& options = {}, int backups = 0);

/// A topology that `choose_topology` tried.
struct Candidate {
  TopologyKind kind = TopologyKind::kComplete;
  Prediction prediction;
  /// The variance between workers after 32 steps that each add noise of variance 1 and then mix.
  /// Unlike the mixing rate, it tells apart topologies that all reach the exact mean.
  double spread = 0;
};

/// What `choose_topology` chose, and why.
struct Choice {
  TopologyKind kind = TopologyKind::kComplete;
  std::string reason;  ///< For people to read.
  std::vector<Candidate> candidates;
  Prediction all_reduce;
};

/// A named topology that takes the network's nodes rack by rack.
Topology topology_on(TopologyKind kind, const machine::Network& network);

/// Chooses among the named topologies, by simulating `topology_on` of each. Of those whose step is
/// within `slack` of the fastest, it takes the one that keeps the workers closest together.
Choice choose_topology(const Workload& workload, const machine::Network& network,
                       const SimulationOptions& options = {}, double slack = 0.05);

}  // namespace longgrain::train
