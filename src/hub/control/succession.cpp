#include "hub/control/succession.hpp"

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <map>
#include <ranges>
#include <utility>

#include "hub/survey.hpp"

namespace longgrain::hub {
namespace {

// Members that stay must all reach each other. Of those that do not, the one with the most broken
// links goes first, and of equals the youngest.
void drop_the_unreachable(std::vector<Card>& members, const Standings& standings) {
  while (!members.empty()) {
    std::map<MemberId, std::set<MemberId>> broken;
    for (const Card& card : members) broken[card.id];
    for (const Card& card : members) {
      for (const MemberId other : standings.at(card.id).suspects) {
        if (!broken.contains(other)) continue;
        broken[card.id].insert(other);
        broken[other].insert(card.id);
      }
    }
    const auto links = [&](const Card& card) { return broken[card.id].size(); };
    const auto worst = std::ranges::max_element(members.rbegin(), members.rend(), {}, links);
    if (links(*worst) == 0) return;
    members.erase(std::next(worst).base());
  }
}

void admit(View& view, Card card) {
  card.since = view.epoch;
  card.retiring = false;
  card.rack = 0;
  card.bandwidth = 0;
  if (const auto beside = std::ranges::find(view.members, card.host, &Card::host);
      beside != view.members.end()) {
    card.rack = beside->rack;
    card.bandwidth = beside->bandwidth;
  }
  if (!card.worker) {
    const auto is_taken = [&](const Card& other) {
      return !other.worker && other.rank == card.rank;
    };
    card.rank = 0;
    while (std::ranges::any_of(view.members, is_taken)) ++card.rank;
  }
  view.members.push_back(std::move(card));
}

void put_in_order(std::vector<Card>& members) {
  std::vector<Card> ordered;
  const auto to = std::back_inserter(ordered);
  std::ranges::copy_if(members, to, works);
  std::ranges::copy_if(members, to,
                       [](const Card& card) { return !card.worker && !card.retiring; });
  std::ranges::copy_if(members, to, &Card::retiring);
  members = std::move(ordered);
}

bool needs_survey(const Job& job, const View& view, bool asked) {
  return (asked || std::ranges::any_of(view.members, is_unmeasured)) &&
         worth_surveying(job, view.members);
}

}  // namespace

View first_view(const Job& job, std::vector<Card> cards) {
  View view{.founder = cards.front().id, .epoch = 1};
  for (Card& card : cards) {
    view.stripes = std::max({view.stripes, card.threads, static_cast<int>(card.addresses.size())});
    admit(view, std::move(card));
  }
  put_in_order(view.members);
  view.surveying = needs_survey(job, view, false);
  return view;
}

View next_view(const Job& job, const View& view, const Standings& standings,
               const Changes& changes) {
  // A round that anyone has committed was prepared by all. One that all have prepared can be.
  const Standing& least = std::ranges::min_element(standings, {}, [](const auto& entry) {
                            return entry.second.round;
                          })->second;
  View next{view.founder, view.epoch + 1, least.round, least.steps, view.stripes};
  for (const Card& card : changes.surveyed.empty() ? view.members : changes.surveyed) {
    if (standings.contains(card.id) &&
        (changes.may_retire || !changes.expelled.contains(card.id))) {
      next.members.push_back(card);
    }
  }
  drop_the_unreachable(next.members, standings);
  for (Card& card : next.members) {
    card.retiring =
        changes.may_retire && (standings.at(card.id).leaving || changes.expelled.contains(card.id));
  }
  if (std::ranges::none_of(next.members, works)) return next;

  // Newcomers vote at once, so those who stay must be a quorum without them. The rest come next.
  const std::ptrdiff_t voters = std::ranges::count(next.members, false, &Card::retiring);
  const std::ptrdiff_t room = std::max<std::ptrdiff_t>(voters - 1, 1);
  for (const Card& card : changes.newcomers | std::views::take(room)) admit(next, card);
  put_in_order(next.members);
  next.surveying = needs_survey(job, next, changes.survey);
  return next;
}

}  // namespace longgrain::hub
