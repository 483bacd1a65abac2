// One stripe's connections to the other members, for one epoch. Since an epoch has connections of
// its own, nothing that was under way in an earlier one can arrive in it.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "hub/epoch.hpp"
#include "hub/lane/pace.hpp"
#include "hub/net/connection.hpp"

namespace longgrain::hub {

class Links {
 public:
  struct Handlers {
    std::function<void(int from, Frame)> received;
    std::function<void(int place, const std::string& reason)> broken;
  };

  // Calls the members before this one in the view. The others call it.
  Links(Loop& loop, const Epoch& epoch, int stripe, Pace& pace, const std::string& secret,
        Handlers handlers);
  void accept(int from, const Socket& socket);

  [[nodiscard]] const Epoch& epoch() const { return *epoch_; }
  [[nodiscard]] const Blueprint& blueprint() const { return *epoch_->blueprint; }
  [[nodiscard]] const std::vector<int>& chunks() const { return blueprint().stripes[stripe_]; }
  // The place in this stripe of the frame's chunk. Throws ProtocolError if it has none.
  [[nodiscard]] int slot(const Frame& frame) const;

  // A frame for this member itself is received within the call.
  void send(int to, Frame frame);
  // Behind all that was sent so before, whatever its link. TCP would let one link run ahead of the
  // others, but a chunk can only be summed once its slowest copy is in: the links must keep in
  // step.
  void send_in_turn(int to, Frame frame);
  void drop_turns();

  void cut(int place, const std::string& reason);

 private:
  struct Link {
    std::unique_ptr<Connection> connection;
    std::vector<Frame> early;  // Sent before the peer called.
    bool broken = false;
  };

  [[nodiscard]] Connection::Limits limits() const;
  Connection::Handlers handlers_for(int place);
  void take_turns();
  bool is_far_ahead();
  void pause();

  Loop* loop_;
  const Epoch* epoch_;
  int stripe_;
  Pace* pace_;
  Handlers handlers_;
  std::vector<Link> links_;
  std::deque<std::pair<int, Frame>> turns_;
  std::optional<double> ahead_since_;
  std::shared_ptr<Links*> pause_;  // While turns wait for a timer, which watches it.
};

// A frame's payload as a chunk's state. Each throws ProtocolError if the size is wrong.
Block values_in(const Frame& frame, const Blueprint& blueprint);
Moments moments_in(const Frame& frame, const Blueprint& blueprint);

inline Frame frame_of(Kind kind, std::int64_t round, int chunk, Block payload, std::int64_t count) {
  return {kind, 0, static_cast<std::uint32_t>(chunk), round, count, std::move(payload)};
}

inline Frame frame_of(Kind kind, std::int64_t round, int chunk, const Moments& moments) {
  return frame_of(kind, round, chunk, moments.arrays, moments.updates);
}

}  // namespace longgrain::hub
