#pragma once

#include <cstdint>
#include <vector>

#include "hub/epoch.hpp"
#include "hub/net/frame.hpp"

namespace longgrain::hub {

// What a round does to one stripe's chunks. It only stages: nothing counts until the commit.
class Work {
 public:
  Work() = default;
  Work(const Work&) = delete;
  Work(Work&&) = delete;
  Work& operator=(const Work&) = delete;
  Work& operator=(Work&&) = delete;
  virtual ~Work() = default;

  virtual void receive(int from, Frame frame) = 0;

  // Whether this member has all that it needs. It may still have frames to pass on.
  [[nodiscard]] bool done() const { return awaited == 0; }

  std::int64_t awaited = 0;
  std::vector<Kept> staged;    // By slot. Empty if the round changes no state.
  std::vector<Piece> outputs;  // For this member's user.
};

}  // namespace longgrain::hub
