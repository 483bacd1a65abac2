#include "hub/control/lobby.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "hub/clock.hpp"
#include "hub/job.hpp"

namespace longgrain::hub {
namespace {

// Seconds before a worker of another job is refused. In that time the rest of a start arrive and
// are told too, or an earlier job of the same name ends.
constexpr double kBenefitOfDoubt = 2;

}  // namespace

void Lobby::receive(MemberId from, Knock knock) {
  expect(knock.card.id == from && knock.card.worker == knock.job.has_value(), "a malformed knock");
  if (admitted_.contains(from)) {
    // Only a member that never saw its view heeds this.
    peers_->send(from, Refuse{false, concat("it was let in, but the others could not reach it at ",
                                            knock.card.addresses.front().ip)});
    return;
  }
  guests_[from] = {std::move(knock), now()};
}

void Lobby::enter(const View& view) {
  for (const Card& card : view.members) {
    guests_.erase(card.id);
    admitted_.insert(card.id);
  }
  for (auto& [id, guest] : guests_) guest.fits = false;
}

std::optional<std::vector<Card>> Lobby::assemble(const Card& founder, const Job& job) {
  review(job);
  std::map<int, Card> workers{{0, founder}};
  std::vector<Card> servers;
  const Guest* odd = nullptr;
  for (const auto& [id, guest] : guests_) {
    const Card& card = guest.knock.card;
    if (!guest.difference.value_or("").empty()) odd = &guest;
    if (!card.worker && std::ssize(servers) + job.options.workers < kMaxMembers) {
      servers.push_back(card);
    } else if (card.worker && card.rank < job.options.workers) {
      workers.try_emplace(card.rank, card);
      ranks_seen_.insert(card.rank);
    }
  }
  missing_ = list_missing(job, workers, static_cast<int>(servers.size()));
  if (odd != nullptr) {
    const std::string reason = concat(name_of(odd->knock.card), " ", odd->difference.value_or(""));
    if (missing_.empty() || now() - odd->since > kBenefitOfDoubt) refuse_all(reason);
    missing_ = reason;
  }
  if (!missing_.empty()) {
    for (auto& [id, guest] : guests_) tell(guest, {false, missing_});
    return std::nullopt;
  }
  std::vector<Card> cards;
  cards.reserve(workers.size() + servers.size());
  for (const auto& [rank, card] : workers) cards.push_back(card);
  cards.insert(cards.end(), servers.begin(), servers.end());
  return cards;
}

void Lobby::attend(const View& view, const Job& job) {
  if (guests_.empty()) return;
  review(job);
  std::map<int, const Card*> holders;
  for (const Card& card : view.members) {
    if (works(card)) holders[card.rank] = &card;
  }
  std::size_t size = view.members.size();
  for (auto& [id, guest] : guests_) {
    const Card& card = guest.knock.card;
    std::string reason = "the job runs, but has taken no step, at which it would let a worker in";
    guest.fits = false;
    if (const std::string difference = guest.difference.value_or(""); !difference.empty()) {
      reason = concat(name_of(card), " ", difference);
      if (now() - guest.since > kBenefitOfDoubt) peers_->send(id, Refuse{true, reason});
    } else if (size >= kMaxMembers) {
      reason = concat("the job has ", kMaxMembers, " members, which is the limit");
    } else if (card.worker && !holders.try_emplace(card.rank, &card).second) {
      reason = concat("the job runs, and ", name_of(*holders[card.rank]), " has this rank");
    } else {
      guest.fits = true;
      ++size;
    }
    tell(guest, {true, reason});
  }
}

std::vector<Card> Lobby::newcomers(bool with_workers) const {
  std::vector<Card> cards;
  for (const auto& [id, guest] : guests_) {
    const Card& card = guest.knock.card;
    if (guest.fits && (with_workers || !card.worker)) cards.push_back(card);
  }
  std::ranges::sort(cards, {}, &Card::rank);
  return cards;
}

bool Lobby::has_workers() const {
  return std::ranges::any_of(guests_, [](const auto& entry) {
    return entry.second.fits && entry.second.knock.card.worker;
  });
}

void Lobby::review(const Job& job) {
  std::erase_if(guests_,
                [this](const auto& entry) { return !peers_->why_closed(entry.first).empty(); });
  for (auto& [id, guest] : guests_) {
    if (guest.difference) continue;
    guest.difference = guest.knock.job ? difference(*guest.knock.job, job) : "";
    guest.knock.job.reset();
  }
}

void Lobby::tell(Guest& guest, Waiting waiting) {
  if (guest.told && guest.told->running == waiting.running &&
      guest.told->reason == waiting.reason) {
    return;
  }
  guest.told = waiting;
  peers_->send(guest.knock.card.id, std::move(waiting));
}

void Lobby::refuse_all(const std::string& reason) {
  for (const auto& [id, guest] : guests_) peers_->send(id, Refuse{true, reason});
  reject(reason);
}

std::string Lobby::list_missing(const Job& job, const std::map<int, Card>& workers,
                                int servers) const {
  std::vector<int> absent;
  std::vector<int> gone;
  for (int rank = 0; rank < job.options.workers; ++rank) {
    if (!workers.contains(rank)) (ranks_seen_.contains(rank) ? gone : absent).push_back(rank);
  }
  std::string text;
  const auto add = [&text](const std::string& part) { text += text.empty() ? part : "; " + part; };
  if (!absent.empty())
    add(concat(name_ranks(absent), absent.size() == 1 ? " is" : " are", " missing"));
  if (const int lacking = job.options.servers - servers; lacking > 0) {
    add(concat(lacking, " of ", counted(job.options.servers, "server"),
               lacking == 1 ? " is" : " are", " missing (longgrain hub serve)"));
  }
  if (!gone.empty()) add(name_ranks(gone) + " came and went");
  return text;
}

}  // namespace longgrain::hub
