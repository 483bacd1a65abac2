#include "hub/control/agreement.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/text.hpp"
#include "hub/clock.hpp"
#include "hub/job.hpp"
#include "longgrain/comm/transport.hpp"

namespace longgrain::hub {
namespace {

constexpr double kLastWords = 1;     // Seconds to wait for what a closed peer may have sent.
constexpr double kStoreSeconds = 2;  // The least that the store gets to break a tie.
constexpr double kGiveWay = 1.5;     // Timeouts, in which another proposer gets two attempts.
constexpr std::size_t kMaxNamed = 8;

std::string name_side(const std::set<MemberId>& side) {
  std::string name;
  for (const MemberId id : side) name += concat(id, " ");
  return name;
}

}  // namespace

Agreement::Agreement(const Epoch& epoch, Peers& peers, Hooks hooks)
    : epoch_(&epoch),
      peers_(&peers),
      hooks_(std::move(hooks)),
      timeout_(epoch.job().options.timeout) {
  for (const Card& card : epoch.view.members) {
    if (!card.retiring) voters_.insert(card.id);
  }
}

void Agreement::want() {
  if (wanted()) return;
  notice();
  peers_->broadcast(epoch_->view, Renew{});
}

void Agreement::notice() {
  if (!wanted()) wanted_at_ = hopeful_at_ = now();
}

// Passed on, since the member who must propose may be out of the sender's reach.
void Agreement::receive(MemberId /*from*/, const Renew& /*renew*/) { want(); }

void Agreement::receive(MemberId /*from*/, const Prepare& prepare) {
  notice();
  if (prepare.ballot <= promised_) return;
  promised_ = prepare.ballot;
  if (attempt_ && attempt_->ballot < promised_) {
    attempt_.reset();
    resting_until_ = now() + (timeout_ / 8);
  }
  promise();
}

void Agreement::promise() {
  Standing standing = hooks_.standing();
  told_suspects_ = standing.suspects;
  peers_->send(promised_.proposer, Promise{promised_, std::move(standing), accepted_});
}

void Agreement::receive(MemberId from, const Promise& promise) {
  if (!attempt_ || attempt_->ballot != promise.ballot || attempt_->proposed) return;
  attempt_->promised[from] = promise.standing;
  std::optional<Accept>& earlier = attempt_->earlier;
  if (promise.accepted && (!earlier || earlier->ballot < promise.accepted->ballot)) {
    earlier = promise.accepted;
  }
}

void Agreement::receive(MemberId from, const Accept& accept) {
  notice();
  if (accept.ballot < promised_) return;
  promised_ = accept.ballot;
  accepted_ = accept;
  peers_->send(from, Accepted{accept.ballot});
}

void Agreement::receive(MemberId from, const Accepted& accepted) {
  if (attempt_ && attempt_->ballot == accepted.ballot) attempt_->accepted.insert(from);
}

void Agreement::advance(const Suspects& suspects) {
  if (!wanted() || chosen_) return;
  if (promised_.number > 0 && !std::ranges::equal(told_suspects_, std::views::keys(suspects))) {
    promise();
  }
  Side reached = voters_;
  for (const auto& [id, reason] : suspects) reached.erase(id);
  if (attempt_) pursue(*attempt_, reached);
  if (chosen_) return;
  check_hope(reached, suspects);
  if (attempt_ && now() < attempt_->deadline) return;
  const std::uint32_t number = std::max(promised_.number, attempt_ ? attempt_->ballot.number : 0);
  attempt_.reset();
  if (!may_propose(reached)) return;
  const Ballot ballot{number + 1, peers_->self()};
  attempt_ = Attempt{ballot, now() + (timeout_ / 2)};
  peers_->broadcast(epoch_->view, Prepare{ballot});
}

bool Agreement::is_quorum(const Side& side) const {
  return 2 * side.size() > voters_.size() ||
         (2 * side.size() == voters_.size() && name_side(side) == tie_winner_);
}

void Agreement::check_hope(const Side& reached, const Suspects& suspects) {
  const double time = now();
  if (is_quorum(reached)) {
    hopeful_at_ = time;
    if (time - wanted_at_.value_or(time) > (3 * timeout_) + kStoreSeconds) {
      give_up("the members could not agree on who is left", suspects);
    }
    return;
  }
  const bool tied = 2 * reached.size() == voters_.size();
  if (tied && !std::exchange(tie_claimed_, true)) hooks_.claim_tie(name_side(reached));
  const bool undecided = tied && tie_winner_.empty();
  const bool may_return = std::ranges::any_of(
      suspects, [this](const auto& suspect) { return peers_->why_closed(suspect.first).empty(); });
  double wait = may_return ? timeout_ / 2 : std::min(timeout_ / 2, kLastWords);
  if (undecided) wait = std::max(timeout_ / 2, kStoreSeconds);
  if (time - hopeful_at_ < wait) return;

  const char* rule = "and more than half are needed";
  if (tied) {
    rule = undecided ? "and the rendezvous store, which breaks a tie, does not answer"
                     : "and the other half was first at the rendezvous store";
  }
  give_up(concat("it reaches ", reached.size(), " of the job's ", voters_.size(),
                 " members, itself included, ", rule),
          suspects);
}

void Agreement::give_up(const std::string& why, const Suspects& suspects) const {
  const View& view = epoch_->view;
  std::string text = concat(name_of(view.members[epoch_->self]), " cannot go on: ", why);
  std::size_t named = 0;
  for (const Card& card : view.members) {
    const auto suspect = suspects.find(card.id);
    if (suspect == suspects.end() || ++named > kMaxNamed) continue;
    text += concat("; ", name_of(card), ": ", suspect->second);
  }
  throw comm::NetworkError(text);
}

// The eldest within reach does. If that leads nowhere, the others follow one by one.
bool Agreement::may_propose(const Side& reached) const {
  const double time = now();
  if (time < resting_until_ || !is_quorum(reached)) return false;
  const std::vector<Card>& members = epoch_->view.members;
  const auto eldest =
      std::ranges::find_if(members, [&](const Card& card) { return reached.contains(card.id); });
  const double place = static_cast<double>(epoch_->self) / epoch_->size();
  return eldest->id == peers_->self() || time - wanted_at_.value_or(time) > timeout_ * (1 + place);
}

// Whether one who promised still hears several whom this member would leave out. It is then better
// that they leave this one out, for two that go together may be a chunk's owner and its replica.
bool Agreement::is_at_fault(const Standings& promised, const Side& reached) const {
  return std::ranges::any_of(promised, [&](const auto& entry) {
    const auto is_heard_there_alone = [&](MemberId id) {
      return !reached.contains(id) && !promised.contains(id) &&
             std::ranges::count(entry.second.suspects, id) == 0;
    };
    return reached.contains(entry.first) &&
           std::ranges::count_if(voters_, is_heard_there_alone) > 1;
  });
}

void Agreement::pursue(Attempt& attempt, const Side& reached) {
  if (attempt.proposed) {
    chosen_ = is_quorum(attempt.accepted);
    if (chosen_) peers_->send(peers_->self(), Install{*attempt.proposed, std::nullopt});
    return;
  }
  Side promised;
  for (const auto& [id, standing] : attempt.promised) promised.insert(id);
  // Whoever has not promised is left out of the view, so a bare quorum is the last resort.
  const bool complete = std::ranges::includes(promised, reached) || now() >= attempt.deadline;
  if (!complete || !is_quorum(promised)) return;
  const double last_chance = wanted_at_.value_or(0) + (kGiveWay * timeout_);
  if (!attempt.earlier && now() < last_chance && is_at_fault(attempt.promised, reached)) {
    attempt.deadline = last_chance;
    return;
  }
  const View view = attempt.earlier ? attempt.earlier->view : hooks_.compose(attempt.promised);
  attempt.proposed = view;
  attempt.deadline = now() + (timeout_ / 2);
  peers_->broadcast(epoch_->view, Accept{attempt.ballot, view});
}

}  // namespace longgrain::hub
