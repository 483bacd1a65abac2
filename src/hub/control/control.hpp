// A member's control thread. Events only note what has happened; advance() then does what is due.
#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "hub/control/agreement.hpp"
#include "hub/control/chronicle.hpp"
#include "hub/control/conductor.hpp"
#include "hub/control/entrance.hpp"
#include "hub/control/lobby.hpp"
#include "hub/control/rounds.hpp"
#include "hub/control/survey_run.hpp"
#include "hub/rendezvous.hpp"

namespace longgrain::hub {

struct Loops {
  std::unique_ptr<Loop> control;
  std::unique_ptr<Loop> clerk;  // Waits for the store, so that heartbeats never do.
  std::vector<std::unique_ptr<Loop>> lanes;
};

class Control {
 public:
  // A server has no job until it is let in.
  Control(const Loops& loops, Desk& desk, const Rendezvous& rendezvous, Card card,
          std::optional<Job> job);

  // From any thread. Runs the task on the control thread, unless the member has ended.
  void post(std::function<void()> task);

  // The rest is for such tasks.
  void start() { tick(); }
  void accept(const Hello& hello, const Socket& socket);
  void knock_at(const std::vector<Contact>& contacts);
  [[nodiscard]] Rounds& rounds() { return rounds_; }
  void saved(const Saved& saved);
  void leave();
  void end(const std::exception_ptr& failure = nullptr);

 private:
  // All that ends with an epoch.
  struct Term {
    Term(Control& control, std::shared_ptr<const Epoch> of);
    [[nodiscard]] bool settled() const { return settled_lanes == epoch->view.stripes; }
    [[nodiscard]] bool retiring() const { return epoch->view.members[epoch->self].retiring; }

    std::shared_ptr<const Epoch> epoch;
    Agreement agreement;
    std::optional<Conductor> conductor;
    std::unique_ptr<SurveyRun> survey;
    std::vector<Card> surveyed;
    Suspects suspects;
    bool wished = false;  // A new view is due once all have settled.
    int settled_lanes = 0;
    std::set<MemberId> unsettled;
    Recovery recovery;
    Welcome welcome;
    std::string dismissal;  // Why the leader drops this member.
  };

  // Of the lanes' links to a member, since the last commit.
  struct Breaks {
    int count = 0;
    std::string reason;  // Set once there are too many.
  };

  // In inbox.cpp.
  void receive(MemberId from, std::uint32_t epoch, Message message);
  template <class Any>
  void sort(MemberId from, std::uint32_t epoch, Any& message);
  template <class Any>
  void receive_from_member(Term& term, int from, std::uint32_t epoch, Any& message);
  template <class Any>
  void receive_in_epoch(Term& term, int from, Any& message);
  void obey(Term& term, Plan plan);
  void obey(Term& term, const Commit& commit);
  void obey(Term& term, const Exchange& order);
  void receive(Term& term, const Notice& notice);
  [[noreturn]] void be_refused(const Refuse& refuse) const;
  void receive(std::uint32_t epoch, LaneNews news);
  void receive(Term& term, LaneSettled news);
  void receive(Term& term, LaneFinished news);
  void receive(Term& term, LaneFetched news);
  void receive(Term& term, const LaneBroken& news);
  void receive(Term& term, const Exchanged& news);

  void install(const Install& install);
  void pass_on(const View& view);
  void fail_if_dismissed() const;
  void end_outside(const View& view);
  void begin_term(const View& view);

  void tick();
  void advance();
  void wait_outside();
  void look_around();
  void take_part(Term& term);
  [[nodiscard]] bool has_wish(const Term& term) const;
  [[nodiscard]] bool all_workers_leave(const View& view) const;
  [[nodiscard]] Standing standing() const;
  [[nodiscard]] View compose(const Standings& standings) const;
  void publish(const std::shared_ptr<const Epoch>& epoch);
  void claim_tie(const std::shared_ptr<const Epoch>& epoch, const std::string& side);
  void hang_up(const std::exception_ptr& failure, double deadline);

  const Loops* loops_;
  Desk* desk_;
  const Rendezvous* rendezvous_;
  Card card_;
  std::optional<Job> job_;
  std::shared_ptr<const Blueprint> blueprint_;
  Peers peers_;
  Lanes lanes_;
  Entrance entrance_;
  Lobby lobby_;
  Rounds rounds_;
  Chronicle chronicle_;
  Watch watch_;
  std::unique_ptr<Term> term_;

  bool founded_ = false;
  bool welcomed_ = false;
  bool ended_ = false;
  std::optional<double> leaving_since_;
  std::set<MemberId> leavers_;
  std::map<MemberId, Breaks> breaks_;
  std::optional<Saved> saved_;
  double published_at_ = 0;
  std::atomic<int> unpublished_ = 0;  // The clerk skips a view when a later one waits.
};

}  // namespace longgrain::hub
