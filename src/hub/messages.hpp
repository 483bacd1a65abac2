// What members say on their control connections. docs/hub-protocol.md tells the order.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "hub/block.hpp"
#include "hub/view.hpp"
#include "longgrain/train/fused.hpp"

namespace longgrain::hub {

inline constexpr std::size_t kMaxMessageBytes = std::size_t{8} << 20;

struct Heartbeat {};

// Getting in. These belong to no epoch.

struct Knock {
  Card card;
  std::optional<Job> job;  // From a worker.
};

struct Waiting {
  bool running = false;  // Whether the answer comes from a job that has started.
  std::string reason;
};

struct Refuse {
  bool misuse = false;
  std::string reason;
};

struct Install {
  View view;
  std::optional<Job> job;  // For a new member.
};

// Agreeing on the next view.

struct Ballot {
  std::uint32_t number = 0;
  MemberId proposer = 0;

  auto operator<=>(const Ballot&) const = default;
};

struct Standing {
  std::int64_t round = 0;  // The last one that the member prepared.
  std::int64_t steps = 0;
  bool leaving = false;
  std::vector<MemberId> suspects;
};
using Standings = std::map<MemberId, Standing>;

struct Renew {};

struct Prepare {
  Ballot ballot;
};

struct Accept {
  Ballot ballot;
  View view;
};

struct Promise {
  Ballot ballot;
  Standing standing;
  std::optional<Accept> accepted;
};

struct Accepted {
  Ballot ballot;
};

struct Settled {};  // The member has all the state that this epoch gives it.

struct Leaving {};

// A round, which is one collective call.

enum class Mode : std::uint8_t { kUpdate, kSum, kMean, kGather, kRestore };

constexpr bool is_step(Mode mode) { return mode <= Mode::kMean; }

struct Call {
  Mode mode = Mode::kUpdate;
  std::vector<train::Rule> rules;
  std::optional<std::int64_t> offered_steps;  // Of the state that a worker offers to a restore.
};

struct Ready {
  std::int64_t round = 0;
  Call call;
  std::int64_t skipped = 0;  // Steps that this worker has missed, by which its schedule lags.
};

struct Plan {
  std::int64_t round = 0;
  std::int64_t steps = 0;  // Once it is committed.
  Call call;
  std::vector<int> roster;  // The places of the workers whose gradients, or bytes, count.
};

struct Prepared {
  std::int64_t round = 0;
};

struct Commit {
  std::int64_t round = 0;
  std::vector<double> late_seconds;  // By place.
};

// The rest.

struct Saved {
  std::string path;
  std::int64_t steps = 0;
};

struct Notice {
  std::string text;
  MemberId dropped = 0;  // The member whom it dismisses, if any.
};

struct Exchange {
  std::int64_t serial = 0;
  int partner = 0;
  std::int64_t bytes = 0;
  int repeats = 1;
};

struct Exchanged {
  std::int64_t serial = 0;
  double seconds = 0;
};

// A message's place here is its number on the wire.
using Message = std::variant<Heartbeat, Knock, Waiting, Refuse, Install, Renew, Prepare, Promise,
                             Accept, Accepted, Settled, Leaving, Ready, Plan, Prepared, Commit,
                             Saved, Notice, Exchange, Exchanged>;

Block encode(Message message);
// Throws ProtocolError unless the bytes are one whole message, within the limits of options.hpp.
Message decode(std::span<const std::byte> bytes);

bool same_call(const Call& a, const Call& b);

}  // namespace longgrain::hub
