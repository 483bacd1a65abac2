// A member's part in the rounds. It keeps what its user gave for the round under way, so that a new
// epoch can run that round again, and it changes the user's state only on a commit.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "hub/control/peers.hpp"
#include "hub/desk.hpp"
#include "hub/lane/lanes.hpp"

namespace longgrain::hub {

// A collective call of the user's.
struct Request {
  Ready ready;
  Bytes bytes;  // To gather, or attached to the state.
  std::shared_ptr<const std::vector<Kept>> state;
  Bytes snapshot;  // For the workers that wait to join.
};

class Rounds {
 public:
  Rounds(Peers& peers, Lanes& lanes, Desk& desk) : peers_(&peers), lanes_(&lanes), desk_(&desk) {}

  // Before the lanes leave an epoch: commits the prepared round if the next view counts it.
  void conclude(const View& next);
  void install(std::shared_ptr<const Epoch> epoch);

  // From the user. What belongs to a round that closed without this worker is dropped.
  void announce(Ready notice);
  void push(std::int64_t round, const std::vector<Piece>& gradients);
  void discard();
  void request(Request request);
  void fetch() { fetch_wanted_ = true; }

  void receive(Plan plan);
  void receive(const Commit& commit);
  void receive(LaneFinished news);
  void receive(LaneFetched news);

  // Passes on what is new. Not to be called once a new view is wanted, or while spoiled().
  void advance(bool settled);
  // Whether the round must start again, since the lanes hold what the user has taken back.
  [[nodiscard]] bool spoiled() const;

  [[nodiscard]] bool planned() const { return progress_.plan != nullptr; }
  [[nodiscard]] const std::optional<Ready>& notice() const { return turn_.notice; }
  // The user's, if the round that it was taken for is still open.
  [[nodiscard]] Bytes snapshot() const;
  [[nodiscard]] Standing standing() const;

 private:
  // What the user has given for the round.
  struct Turn {
    std::optional<Ready> notice;
    std::vector<Piece> gradients;
    std::optional<Request> request;
  };

  // How far the round has come in this epoch.
  struct Progress {
    std::shared_ptr<const Plan> plan;
    std::size_t pushed = 0;
    bool discarded = false;
    bool requested = false;
    bool followed = false;
    int finished = 0;  // Lanes.
    bool prepared = false;
    Outcome outcome;
    int fetching = 0;  // Lanes.
    Fetched fetched;
  };

  [[nodiscard]] bool is_counted(const Plan& plan) const;
  [[nodiscard]] bool notice_was_wrong() const;
  void pass_gradients();
  void pass_request(const Request& request);
  void pass_plan();
  void start_fetch();
  [[nodiscard]] bool may_prepare() const;
  void commit();

  Peers* peers_;
  Lanes* lanes_;
  Desk* desk_;
  std::shared_ptr<const Epoch> epoch_;
  std::int64_t round_ = 1;  // The one under way.
  std::int64_t steps_ = 0;
  Turn turn_;
  Progress progress_;
  bool fetch_wanted_ = false;
  bool trusts_notices_ = true;
  bool warned_of_rules_ = false;
};

}  // namespace longgrain::hub
