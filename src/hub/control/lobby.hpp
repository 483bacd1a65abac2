// Those who have knocked at this member. Every member keeps them, as any may come to lead.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "hub/control/peers.hpp"

namespace longgrain::hub {

class Lobby {
 public:
  explicit Lobby(Peers& peers) : peers_(&peers) {}

  void receive(MemberId from, Knock knock);
  void enter(const View& view);

  // On rank 0, before the job runs. Returns its first members once all are there. If they describe
  // different jobs, it refuses all and throws std::invalid_argument.
  std::optional<std::vector<Card>> assemble(const Card& founder, const Job& job);
  [[nodiscard]] const std::string& missing() const { return missing_; }

  // Once the job runs. Tells each guest what it waits for, and picks the newcomers.
  void attend(const View& view, const Job& job);
  [[nodiscard]] std::vector<Card> newcomers(bool with_workers) const;
  [[nodiscard]] bool has_workers() const;

 private:
  struct Guest {
    Knock knock;
    double since = 0;
    std::optional<std::string> difference;  // From this member's job, once they are compared.
    std::optional<Waiting> told;
    bool fits = false;
  };

  void review(const Job& job);
  void tell(Guest& guest, Waiting waiting);
  void refuse_all(const std::string& reason);
  [[nodiscard]] std::string list_missing(const Job& job, const std::map<int, Card>& workers,
                                         int servers) const;

  Peers* peers_;
  std::map<MemberId, Guest> guests_;
  std::set<MemberId> admitted_;
  std::set<int> ranks_seen_;
  std::string missing_;
};

}  // namespace longgrain::hub
