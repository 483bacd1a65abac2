// What a proposer puts in a view. Nothing here communicates.
#pragma once

#include <set>
#include <vector>

#include "hub/messages.hpp"
#include "hub/view.hpp"

namespace longgrain::hub {

struct Changes {
  bool may_retire = false;  // Whether those who leave have all their state, to hand it over.
  std::set<MemberId> expelled;
  std::vector<Card> newcomers;
  std::vector<Card> surveyed;  // The members, with what a survey has just found.
  bool survey = false;
};

// `cards` are the workers by rank, and the servers.
View first_view(const Job& job, std::vector<Card> cards);

// `standings` has those who promised, and only they can stay.
View next_view(const Job& job, const View& view, const Standings& standings,
               const Changes& changes);

}  // namespace longgrain::hub
