// Compares the ways to train on a cluster: all-reduce, each gossip topology, and the hub.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "longgrain/base/controls.hpp"
#include "longgrain/machine/profile.hpp"
#include "longgrain/plan/bottleneck.hpp"
#include "longgrain/train/model.hpp"

namespace longgrain::plan {

/// One worker's step.
struct TrainingJob {
  double model_bytes = 0;           ///< In float32.
  double compute_seconds = 0;       ///< Forward and backward.
  double update_seconds = 0;        ///< The optimizer's, where a worker runs it.
  double backward_share = 2.0 / 3;  ///< Of the compute time.
  int tensors = 100;                ///< That the backward pass gives one by one.
  train::Stragglers stragglers;
};

/// The methods' settings, and the prices, that `training` goes by.
struct TrainingOptions {
  bool bfloat16 = false;              ///< Every method sends half as many bytes.
  double bucket_bytes = 25 * 0x1p20;  ///< All-reduce's. The default is DDP's.
  bool replicate = true;              ///< As in hub::JobOptions.
  bool sum_only = false;              ///< The hub runs no optimizer, so the workers do.
  std::optional<int> servers;         ///< The hub's dedicated ones. By default this is searched.
  std::optional<int> backups;         ///< Likewise, the slowest workers that a step leaves out.
  /// For an hour of a node, in any currency. With it, choices are judged by cost, not speed.
  std::optional<double> node_price;
  std::optional<double> server_price;  ///< By default a node's.
  double slack = 0.05;                 ///< The share of a step that is too small to matter.
  Controls controls;                   ///< Only its callbacks are used.
};

/// How the workers share what they learn.
enum class Method : std::uint8_t { kAllReduce, kHub, kGossip };

/// A method's name: "all-reduce", "hub" or "gossip".
[[nodiscard]] std::string_view to_string(Method method);

/// The multiples of the network's bandwidth at which each choice is predicted again.
inline constexpr std::array kBandwidthFactors{0.125, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0};

/// One method with its settings, and its predicted step.
struct TrainingChoice {
  Method method = Method::kAllReduce;
  std::optional<train::TopologyKind> topology;
  int servers = 0;
  int backups = 0;

  double step_seconds = 0;  ///< The sum of the next three.
  double compute_seconds = 0;
  double communication_seconds = 0;  ///< What the compute does not hide.
  double straggler_seconds = 0;
  Bottleneck bottleneck = Bottleneck::kCompute;

  double batches_per_second = 0;  ///< Of all workers whose gradients count.
  std::optional<double> batches_per_dollar;
  double spread = 0;  ///< Between the workers' models, as in train::Candidate. 0 if they agree.

  /// The least `TrainingPlan::bandwidth` at which communication adds no more than the slack. Unset
  /// if none would do, as when latency or memory is the limit.
  std::optional<double> hiding_bandwidth;
  /// The step without stragglers, at each of kBandwidthFactors.
  std::array<double, kBandwidthFactors.size()> seconds_by_bandwidth{};

  std::string caveat;  ///< Why this is never recommended. Usually empty.
};

/// Every way to train, and the one that is recommended.
struct TrainingPlan {
  std::vector<TrainingChoice> choices;  ///< The simplest first.
  /// The first of `choices` within the slack of the best, where of the topologies only the one that
  /// mixes best for its speed takes part.
  int recommended = 0;
  int recommended_exact = 0;  ///< The same, of those that keep all workers' models equal.
  /// That of a node's interface, or on a single node of the links within it. Wherever it is
  /// varied, the racks' uplinks vary in proportion.
  double bandwidth = 0;
  /// The fewest dedicated servers with which the hub's communication adds no more than the slack.
  std::optional<int> hiding_servers;
  std::vector<std::string> notes;  ///< What was left out, for people to read.
};

/// Compares all-reduce, the hub and each gossip topology. Each of the profile's ranks is a worker.
/// A dedicated server is one more node, with a node's interface and a rank's memory bandwidth. Bad
/// arguments throw std::invalid_argument.
[[nodiscard]] TrainingPlan training(const TrainingJob& job, const machine::Profile& profile,
                                    const TrainingOptions& options = {});

}  // namespace longgrain::plan
