#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "longgrain/hub/report.hpp"
#include "longgrain/hub/store.hpp"

namespace longgrain::hub {

/// The limits of a job. Its members are its workers and servers together.
inline constexpr int kMaxMembers = 256;
inline constexpr int kMaxTensors = 100'000;
inline constexpr int kMaxThreads = 64;
inline constexpr std::int64_t kMaxChunks = std::int64_t{1} << 22;
inline constexpr std::int64_t kMinChunkBytes = 256;
inline constexpr std::int64_t kMaxChunkBytes = std::int64_t{4} << 20;
inline constexpr std::int64_t kMaxAttachmentBytes = std::int64_t{64} << 30;

/// How one process takes part. These may differ between members.
struct MemberOptions {
  std::shared_ptr<Store> store;
  std::string job;  ///< Keeps apart jobs that share a store.
  /// If empty, LONGGRAIN_SECRET, or else one that is made and kept in the store.
  std::string secret;
  /// Names or addresses to listen on; chunks are spread over them. If empty, LONGGRAIN_INTERFACE,
  /// or else the one that leads to the store.
  std::vector<std::string> interfaces;
  std::string host;            ///< If empty, the machine's name and its address.
  std::optional<int> rack;     ///< If every member gives one, racks are not searched for.
  std::optional<int> threads;  ///< That move and sum chunks.
  std::optional<bool> pin;     ///< Threads to cores. By default only a dedicated server does.
  double start_timeout = 300;  ///< Seconds to wait for the job to start, or to be let in.

  // Both are called only on the user's thread, from within calls of the hub.
  std::function<bool()> cancelled;  ///< If true, the call throws Cancelled, and the member leaves.
  std::function<void(const Event&)> log;
};

/// The type in which gradients, and the changes to the parameters, travel.
enum class Wire : std::uint8_t { kExact, kBfloat16 };

/// What all workers must agree on. Servers learn it from them.
struct JobOptions {
  int workers = 1;  ///< The job starts once ranks 0 to workers - 1 are there,
  int servers = 0;  ///< and this many dedicated servers. With none, the workers serve.
  /// Seconds within which the rest go on after a member is lost.
  double timeout = 60;
  /// Seconds that workers wait for one that is alive but does not reach the step. It is dropped.
  double patience = 1800;
  std::int64_t chunk_bytes = std::int64_t{64} << 10;
  Wire wire = Wire::kExact;
  bool fixed_order = false;  ///< Sum in the order of ranks, so that a run repeats bit for bit.
  bool replicate = true;     ///< Keep each chunk's optimizer state on a second member.
  int backup_workers = 0;    ///< A step closes without this many of the slowest workers.
  bool probe = true;         ///< Measure the links, to find racks and hosts that turn slow.

  bool operator==(const JobOptions&) const = default;
};

/// All of a worker's options.
struct ClientOptions {
  int rank = 0;
  MemberOptions member;
  JobOptions job;
  /// Whatever else a new worker needs to take up the work, such as the place in a schedule. Called
  /// on the eldest worker, in its constructor and on entering a step at which others join.
  std::function<std::string()> snapshot;
};

}  // namespace longgrain::hub
