// What the members of a job agree on. A job's description is fixed; a view holds for one epoch.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "hub/net/address.hpp"
#include "longgrain/hub/options.hpp"

namespace longgrain::hub {

enum class Precision : std::uint8_t { kFloat32, kFloat64 };

constexpr std::size_t element_bytes(Precision precision) {
  return precision == Precision::kFloat32 ? 4 : 8;
}

struct Job {
  JobOptions options;
  Precision precision = Precision::kFloat32;
  bool has_parameters = true;       // If not, the hub only sums.
  std::vector<std::int64_t> sizes;  // Of the tensors, in elements.
  std::vector<int> groups;
};

using MemberId = std::uint64_t;  // Random, and new for each process.

// A member, as the others know it.
struct Card {
  MemberId id = 0;
  bool worker = true;
  int rank = 0;
  std::string host;
  std::vector<Address> addresses;  // Stripe s goes to address s % addresses.size().
  int threads = 1;
  int given_rack = -1;

  std::uint32_t since = 0;  // Its first epoch.
  bool retiring = false;    // It only hands over what it holds, and has no vote.
  int rack = 0;             // As measured.
  double bandwidth = 0;     // Bytes per second as measured, or 0.
};

struct View {
  MemberId founder = 0;  // Tells this run of the job from others.
  std::uint32_t epoch = 0;
  std::int64_t round = 0;  // The last one that was committed before the epoch.
  std::int64_t steps = 0;  // The user's count at that round.
  int stripes = 1;         // Fixed for the job. Each pair of members has a connection for each.
  bool surveying = false;  // The epoch is for timing the links, and has no rounds.
  // Workers from the eldest on, then servers, then those who retire. The first one leads.
  std::vector<Card> members;

  // Its place in `members`, or -1.
  [[nodiscard]] int find(MemberId id) const {
    for (std::size_t at = 0; at < members.size(); ++at) {
      if (members[at].id == id) return static_cast<int>(at);
    }
    return -1;
  }
};

inline bool works(const Card& card) { return card.worker && !card.retiring; }
inline bool is_unmeasured(const Card& card) { return !card.retiring && card.bandwidth == 0; }

}  // namespace longgrain::hub
