// Where the members of a view stand, and what follows from that for teams and replicas.
#pragma once

#include <vector>

#include "hub/view.hpp"

namespace longgrain::hub {

// Those that work, in order of rank.
std::vector<int> workers_of(const std::vector<Card>& members);
// The dedicated servers that stay, or else the workers. In order of rank.
std::vector<int> servers_of(const std::vector<Card>& members);

// Whether all members that stay were told their rack.
bool racks_are_given(const std::vector<Card>& members);
// By member: as given, or else as measured. Racks and hosts are numbered from 0 as they appear.
std::vector<int> racks_of(const std::vector<Card>& members);
std::vector<int> hosts_of(const std::vector<Card>& members);

// By member: the rack or host whose workers sum their gradients before these leave it. Empty if
// that would save nothing. With a fixed order it does not depend on what was measured.
std::vector<int> sites_of(const Job& job, const std::vector<Card>& members);

// By member: those who are fittest to keep replicas of its chunks, in the order in which they take
// turns. `shares` is by member, and only those with a share get any.
std::vector<std::vector<int>> keepers_of(const std::vector<Card>& members,
                                         const std::vector<double>& shares);

}  // namespace longgrain::hub
