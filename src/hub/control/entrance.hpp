// A member's way in: it knocks wherever the store says that the job is, or is to be founded.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "hub/control/peers.hpp"
#include "hub/rendezvous.hpp"

namespace longgrain::hub {

class Entrance {
 public:
  Entrance(Peers& peers, Knock knock) : peers_(&peers), knock_(std::move(knock)) {}

  void knock_at(const std::vector<Contact>& contacts);
  void receive(MemberId from, const Waiting& waiting);
  // Hangs up on those who are not in the view.
  void enter(const View& view);

  // Whether it is known that no earlier run of the job goes on.
  [[nodiscard]] bool is_clear();
  // What the members last said. Empty if none has answered.
  [[nodiscard]] std::string obstacle() const;

 private:
  struct Door {
    double first_knock = 0;
    bool known = false;  // It has answered, or refused the call.
    bool running = false;
  };

  [[nodiscard]] bool is_open(MemberId id) const { return peers_->why_closed(id).empty(); }

  Peers* peers_;
  Knock knock_;
  bool informed_ = false;
  std::map<MemberId, Door> doors_;
  MemberId speaker_ = 0;
  std::string said_;
};

}  // namespace longgrain::hub
