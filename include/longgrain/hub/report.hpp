// What a member of a hub tells its user.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace longgrain::hub {

/// Something that happened to the job, for `MemberOptions::log`.
struct Event {
  enum class Kind : std::uint8_t {
    kStarted,
    kJoined,
    kLeft,       ///< A member said goodbye, and handed its chunks over.
    kLost,       ///< A member died, or was cut off.
    kRecovered,  ///< Says where the optimizer state of a lost member came from.
    kSurveyed,   ///< Racks were found, or chunks moved between servers.
    kWarning,
  };

  Kind kind = Kind::kStarted;
  std::string text;  ///< One line.
};

/// A worker or a dedicated server, as `Status` lists it.
struct Member {
  bool worker = true;  ///< If not, a dedicated server.
  int rank = 0;        ///< Workers and servers are numbered apart.
  std::string host;
  int rack = 0;
  double share = 0;  ///< The part of the model whose chunks it owns.
  /// Summed over steps: how long after the first worker this one finished its gradients.
  double late_seconds = 0;
};

/// The job, as one member sees it.
struct Status {
  std::int64_t steps = 0;
  std::int64_t epoch = 0;       ///< Goes up whenever the members or their duties change.
  std::vector<Member> members;  ///< Workers from the eldest on, then servers.
  std::int64_t bytes_sent = 0;
  std::int64_t bytes_received = 0;
};

/// How a step ended.
struct StepReport {
  std::int64_t steps = 0;     ///< Those that the job has taken, with this one.
  std::vector<int> ranks;     ///< The workers whose gradients counted.
  bool included = true;       ///< Whether this worker is among them.
  std::int64_t skipped = 0;   ///< Further steps that the job took while this worker was busy.
  std::vector<bool> touched;  ///< For each tensor, whether any of those workers had a gradient.
};

}  // namespace longgrain::hub
