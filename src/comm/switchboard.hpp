// Where the sends and receives of ranks in one process meet. Nothing is buffered: whichever side
// comes second copies the bytes straight across.
#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "longgrain/comm/transport.hpp"

namespace longgrain::comm {

class Switchboard {
 public:
  struct Route {
    int context = 0;  // Keeps groups apart.
    int from = 0;
    int to = 0;
    int tag = 0;

    auto operator<=>(const Route&) const = default;
  };

  // One side of a message. It stays at its address from `post` until `withdraw`.
  struct Call {
    Route route;
    bool sending = false;
    std::span<const std::byte> source;
    std::span<std::byte> target;
    bool matched = false;
    Transfer::State state = Transfer::State::kPending;

    [[nodiscard]] int owner() const { return sending ? route.from : route.to; }
    [[nodiscard]] int peer() const { return sending ? route.to : route.from; }
  };

  explicit Switchboard(int ranks) : ranks_(ranks) {}

  void post(Call& call);
  Transfer::State wait_for(const Call& call, std::chrono::duration<double> time);
  void withdraw(const Call& call);

  // The context of the groups that the `split`-th split of a context makes.
  int context_after(int parent, int split);

  void retire(int rank);                   // Those who wait for it have lost it.
  void abort(const std::string& message);  // The first message is kept.
  [[nodiscard]] std::optional<std::string> aborted();

 private:
  struct Rank {
    std::condition_variable changed;
    bool retired = false;
  };

  void wake_all();

  std::mutex mutex_;
  std::vector<Rank> ranks_;
  std::map<Route, std::deque<Call*>> waiting_;  // A queue is all sends or all receives.
  std::map<std::pair<int, int>, int> contexts_;
  std::optional<std::string> abort_message_;
};

}  // namespace longgrain::comm
