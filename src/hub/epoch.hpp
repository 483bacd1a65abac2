// What all threads of a member read, and none changes.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "hub/chunks.hpp"
#include "hub/layout.hpp"
#include "hub/numeric/arithmetic.hpp"
#include "hub/view.hpp"

namespace longgrain::hub {

inline constexpr std::size_t kPieceBytes = std::size_t{256} << 10;  // Of parcels and probes.

// What follows from a job, for as long as it runs.
struct Blueprint {
  Blueprint(Job described, int stripe_count);

  [[nodiscard]] int chunk_count() const { return static_cast<int>(chunks.all.size()); }
  [[nodiscard]] std::int64_t size_of(int chunk) const { return chunks.all[chunk].size; }

  Job job;
  Chunks chunks;
  Arithmetic arithmetic;
  std::vector<int> stripe_of;
  std::vector<int> slot_of;               // A chunk's place in its stripe.
  std::vector<std::vector<int>> stripes;  // The chunks of each.
  std::size_t max_payload = kPieceBytes;
};

struct Epoch {
  Epoch(std::shared_ptr<const Blueprint> of, View agreed, MemberId id);

  [[nodiscard]] int size() const { return static_cast<int>(view.members.size()); }
  [[nodiscard]] bool is_worker(int place) const { return works(view.members[place]); }
  [[nodiscard]] bool keeps_moments(int place, int chunk) const {
    return layout.owner(chunk) == place || layout.replica(chunk) == place;
  }
  [[nodiscard]] bool keeps_values(int place, int chunk) const {
    return is_worker(place) || keeps_moments(place, chunk);
  }

  [[nodiscard]] const Job& job() const { return blueprint->job; }
  [[nodiscard]] MemberId leader() const { return view.members.front().id; }

  std::shared_ptr<const Blueprint> blueprint;
  View view;
  Layout layout;
  int self;  // This member's place.
};

// What a member has of one chunk's state.
struct Kept {
  Block values;
  std::optional<Moments> moments;
  bool as_owner = false;
};

// Something of one chunk, such as its gradient. An empty block means that there is none.
struct Piece {
  int chunk = 0;
  Block block;
};

using Bytes = std::shared_ptr<const std::string>;

}  // namespace longgrain::hub
