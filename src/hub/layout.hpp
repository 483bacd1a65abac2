// Who does what for each chunk. Every member works this out alike from the view, and members are
// named by their places in it.
//
// Flat:        worker -> owner -> worker
// Two phases:  worker -> its team's relay -> owner -> relay -> worker
//
// A team is the workers of a rack or, with one rack, of a host. So one copy of a chunk crosses an
// uplink each way.
#pragma once

#include <cstdint>
#include <vector>

#include "hub/chunks.hpp"
#include "hub/view.hpp"

namespace longgrain::hub {

// Each chunk's stripe, which picks its interface and thread on every member. It never changes.
std::vector<int> assign_stripes(const Chunks& chunks, int stripes);

class Layout {
 public:
  // The view has at least one member that works.
  Layout(const Job& job, const Chunks& chunks, const View& view);

  [[nodiscard]] int owner(int chunk) const;
  [[nodiscard]] int replica(int chunk) const;  // Not the owner; -1 for none.
  [[nodiscard]] double share(int member) const;

  [[nodiscard]] bool two_phase() const;
  // Each in order of rank, and ordered by their lowest ranks. A flat layout has one team, whose
  // relay is the owner.
  [[nodiscard]] const std::vector<std::vector<int>>& teams() const;
  [[nodiscard]] int team_of(int member) const;  // -1 for one that does not work.
  // A member relays a chunk for one team at most. The owner relays for the team where it stands.
  [[nodiscard]] int relay(int team, int chunk) const;

 private:
  struct Duty {
    std::int16_t owner = 0;
    std::int16_t replica = -1;
    std::uint32_t turn = 0;  // Picks the relay from each team's rota.
  };

  void form_teams(const std::vector<Card>& members, std::vector<int> sites);
  void form_rotas(const std::vector<Card>& members, const std::vector<double>& due);

  std::vector<Duty> duties_;  // By chunk.
  std::vector<double> shares_;
  std::vector<std::vector<int>> teams_;
  std::vector<int> team_of_;
  std::vector<int> stands_with_;         // By member: the team of its rack or host, or -1.
  std::vector<std::vector<int>> rotas_;  // By team: its relays. None if the layout is flat.
};

}  // namespace longgrain::hub
