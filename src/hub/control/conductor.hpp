// The leader's part in the rounds of one epoch. It says what each round does and whose gradients
// count, and commits it once every member has prepared it.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "hub/control/peers.hpp"
#include "hub/epoch.hpp"
#include "hub/messages.hpp"
#include "hub/survey.hpp"

namespace longgrain::hub {

class Conductor {
 public:
  Conductor(const Epoch& epoch, Peers& peers, Watch& watch);

  void receive(int from, Ready ready);
  void receive(int from, const Prepared& prepared);
  // `notice` is how the leader's user expects its step to end. If `hold`, no step closes without
  // the leader.
  void advance(const std::optional<Ready>& notice, bool hold);

  // Either calls for a new view.
  [[nodiscard]] const std::set<MemberId>& expelled() const { return expelled_; }
  [[nodiscard]] bool wants_survey() const { return wants_survey_; }

 private:
  struct Seat {
    std::optional<Ready> ready;
    double ready_at = 0;
    bool prepared = false;
  };

  void plan(const std::optional<Ready>& notice, bool hold);
  void plan_restore();
  void plan_with_backups();
  void issue(Call call, std::vector<int> roster);
  void commit(const Plan& plan);
  void expel_dissenters();
  void expel(int place, const std::string& why);

  const Epoch* epoch_;
  Peers* peers_;
  Watch* watch_;
  std::vector<int> workers_;  // Their places, which are the first.
  int voters_;
  std::int64_t round_;
  std::int64_t steps_;
  std::vector<Seat> seats_;
  int ready_ = 0;
  int prepared_ = 0;
  double first_ready_at_ = 0;
  std::optional<Plan> plan_;
  std::set<MemberId> expelled_;
  bool wants_survey_ = false;
};

}  // namespace longgrain::hub
