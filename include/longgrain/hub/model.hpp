// How long a step of the hub takes on a measured or described machine.
#pragma once

#include <cstdint>

#include "longgrain/hub/options.hpp"
#include "longgrain/machine/profile.hpp"

namespace longgrain::hub {

/// One worker's step.
struct Workload {
  double model_bytes = 0;           ///< In the job's own type, whatever travels.
  double compute_seconds = 0;       ///< Forward and backward.
  double backward_share = 2.0 / 3;  ///< Of the compute time. Sending can overlap only this.
  int tensors = 1;                  ///< Equal ones, which the backward pass gives one by one.
  int value_bytes = 4;              ///< 4 or 8.
  bool sum_only = false;            ///< The hub runs no optimizer, and so keeps no replicas.
  int moments = 2;                  ///< The optimizer's arrays: 2 for Adam, and 0 or 1 for SGD.
};

/// What an exchange waits for. The first three are the links of `machine::Network`.
enum class Bottleneck : std::uint8_t { kWithinNode, kBetweenNodes, kUplink, kMemory };

/// A step's predicted time, traffic and bottleneck.
struct Prediction {
  double step_seconds = 0;
  double wait_seconds = 0;  ///< Of a step, beyond the compute.
  double bytes_sent = 0;    ///< In a step, by the member that sends most.
  Bottleneck bottleneck = Bottleneck::kWithinNode;
  bool two_phase = false;
  /// The step if the workers alone summed around a ring, as in DDP, and each ran the optimizer.
  double all_reduce_seconds = 0;
};

/// Predicts a step of a job on a machine. The profile's network has a place for each of the job's
/// workers, and then for each of its servers. If the job probes, it is taken to find the racks
/// wherever their hosts can overload the uplink. There are no stragglers. Bad arguments throw
/// std::invalid_argument.
[[nodiscard]] Prediction predict(const Workload& workload, const JobOptions& job,
                                 const machine::Profile& profile);

}  // namespace longgrain::hub
