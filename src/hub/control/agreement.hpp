// Choosing the view that follows this one, by one instance of Paxos (Lamport, 1998). A quorum is
// more than half of the members, or the one exact half that the store picks. Any two quorums meet,
// so an epoch has one successor, and two sides of a cut never both go on.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "hub/control/peers.hpp"
#include "hub/epoch.hpp"
#include "hub/messages.hpp"

namespace longgrain::hub {

using Suspects = std::map<MemberId, std::string>;  // With the reason for each.

class Agreement {
 public:
  struct Hooks {
    std::function<Standing()> standing;
    std::function<View(const Standings&)> compose;
    std::function<void(std::string side)> claim_tie;  // Answered by tie_went_to(), or never.
  };

  Agreement(const Epoch& epoch, Peers& peers, Hooks hooks);

  // From then on this member must prepare no round, for its standing has to stay true.
  void want();
  [[nodiscard]] bool wanted() const { return wanted_at_.has_value(); }

  void receive(MemberId from, const Renew& renew);
  void receive(MemberId from, const Prepare& prepare);
  void receive(MemberId from, const Promise& promise);
  void receive(MemberId from, const Accept& accept);
  void receive(MemberId from, const Accepted& accepted);
  void tie_went_to(std::string side) { tie_winner_ = std::move(side); }

  // The chosen view reaches this member as an Install. Throws comm::NetworkError if none can be.
  void advance(const Suspects& suspects);

 private:
  using Side = std::set<MemberId>;

  struct Attempt {
    Ballot ballot;
    double deadline = 0;
    Standings promised;
    std::optional<Accept> earlier;  // The latest that one of those had accepted.
    std::optional<View> proposed;
    Side accepted;
  };

  void notice();
  void promise();
  [[nodiscard]] bool is_quorum(const Side& side) const;
  void check_hope(const Side& reached, const Suspects& suspects);
  [[noreturn]] void give_up(const std::string& why, const Suspects& suspects) const;
  [[nodiscard]] bool may_propose(const Side& reached) const;
  [[nodiscard]] bool is_at_fault(const Standings& promised, const Side& reached) const;
  void pursue(Attempt& attempt, const Side& reached);

  const Epoch* epoch_;
  Peers* peers_;
  Hooks hooks_;
  double timeout_;
  Side voters_;
  std::optional<double> wanted_at_;
  double hopeful_at_ = 0;  // When a quorum was last within reach.
  bool tie_claimed_ = false;
  std::string tie_winner_;
  bool chosen_ = false;

  Ballot promised_;
  std::vector<MemberId> told_suspects_;  // In the last promise.
  std::optional<Accept> accepted_;
  std::optional<Attempt> attempt_;
  double resting_until_ = 0;
};

}  // namespace longgrain::hub
