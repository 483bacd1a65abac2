// How the control thread takes in what members and lanes tell it.
#include <type_traits>
#include <utility>

#include "base/text.hpp"
#include "hub/control/control.hpp"
#include "hub/job.hpp"
#include "longgrain/comm/transport.hpp"

namespace longgrain::hub {
namespace {

constexpr int kMaxBreaks = 3;  // A link that breaks less often only restarts the round.

}  // namespace

// A member passes a view on before it says anything in that epoch, so no message is ever early.
void Control::receive(MemberId from, std::uint32_t epoch, Message message) {
  if (ended_) return;
  std::visit([&](auto& held) { sort(from, epoch, held); }, message);
  advance();
}

template <class Any>
void Control::sort(MemberId from, std::uint32_t epoch, Any& message) {
  const int place = term_ ? term_->epoch->view.find(from) : -1;
  if constexpr (std::is_same_v<Any, Install>) {
    install(message);
  } else if constexpr (std::is_same_v<Any, Waiting>) {
    entrance_.receive(from, message);
  } else if constexpr (std::is_same_v<Any, Refuse>) {
    if (!term_) be_refused(message);
  } else if constexpr (std::is_same_v<Any, Knock>) {
    if (place < 0) lobby_.receive(from, std::move(message));
  } else if (place >= 0) {
    receive_from_member(*term_, place, epoch, message);
  }
}

template <class Any>
void Control::receive_from_member(Term& term, int from, std::uint32_t epoch, Any& message) {
  if constexpr (std::is_same_v<Any, Leaving>) {
    leavers_.insert(term.epoch->view.members[from].id);
  } else if constexpr (std::is_same_v<Any, Saved>) {
    saved_ = std::move(message);
  } else if constexpr (std::is_same_v<Any, Notice>) {
    receive(term, message);
  } else if (epoch == term.epoch->view.epoch) {
    receive_in_epoch(term, from, message);
  }
}

template <class Any>
void Control::receive_in_epoch(Term& term, int from, Any& message) {
  const Card& sender = term.epoch->view.members[from];
  if constexpr (std::is_same_v<Any, Settled>) {
    term.unsettled.erase(sender.id);
  } else if (term.retiring() || sender.retiring) {
    return;
  } else if constexpr (requires { term.agreement.receive(sender.id, message); }) {
    term.agreement.receive(sender.id, message);
  } else if constexpr (requires { term.conductor->receive(from, message); }) {
    if (!term.conductor) throw ProtocolError("a message for the leader");
    term.conductor->receive(from, std::move(message));
  } else if constexpr (std::is_same_v<Any, Exchanged>) {
    if (term.survey) term.survey->receive(from, message);
  } else if constexpr (!std::is_same_v<Any, Heartbeat>) {
    expect(from == 0, "an order from a member that does not lead");
    obey(term, std::move(message));
  }
}

void Control::obey(Term& term, Plan plan) {
  expect(!term.epoch->view.surveying, "a plan during a survey");
  rounds_.receive(std::move(plan));
}

void Control::obey(Term& term, const Commit& commit) {
  // The status first, for a user who asks as soon as the step returns.
  chronicle_.committed(term.epoch->view, commit, rounds_.standing().steps);
  rounds_.receive(commit);
  breaks_.clear();
}

void Control::obey(Term& term, const Exchange& order) {
  expect(order.partner >= 0 && order.partner < term.epoch->size() &&
             order.partner != term.epoch->self && order.bytes >= 0 &&
             order.bytes <= machine::kMaxProbeBytes && order.repeats >= 1,
         "a malformed order for a survey");
  lanes_.post(0, [order](Lane& lane) { lane.exchange(order); });
}

void Control::receive(Term& term, const Notice& notice) {
  if (notice.dropped == card_.id) {
    term.dismissal = notice.text;
  } else {
    desk_->log(Event::Kind::kWarning, notice.text);
  }
}

void Control::be_refused(const Refuse& refuse) const {
  if (refuse.misuse) reject(one_line(refuse.reason));
  throw comm::NetworkError(concat(name_of(card_), " cannot join: ", one_line(refuse.reason)));
}

void Control::receive(std::uint32_t epoch, LaneNews news) {
  Term& term = *term_;
  if (epoch != term.epoch->view.epoch) return;
  std::visit([&](auto& held) { receive(term, std::move(held)); }, news);
}

void Control::receive(Term& /*term*/, LaneFinished news) { rounds_.receive(std::move(news)); }

void Control::receive(Term& /*term*/, LaneFetched news) { rounds_.receive(std::move(news)); }

void Control::receive(Term& term, const Exchanged& news) {
  peers_.send(term.epoch->leader(), news);
}

void Control::receive(Term& term, LaneSettled news) {
  term.recovery.replica += news.recovery.replica;
  term.recovery.checkpoint += news.recovery.checkpoint;
  term.recovery.afresh += news.recovery.afresh;
  if (!welcomed_ && card_.worker) {
    term.welcome.values.resize(blueprint_->chunk_count());
    for (auto& [chunk, block] : news.values) term.welcome.values[chunk] = std::move(block);
    if (news.snapshot) term.welcome.snapshot = news.snapshot;
  }
  if (++term.settled_lanes < term.epoch->view.stripes) return;
  chronicle_.recovered(term.recovery, saved_);
  if (!std::exchange(welcomed_, true)) {
    desk_->put([&](Tray& tray) { tray.welcome = std::move(term.welcome); });
  }
  peers_.broadcast(term.epoch->view, Settled{});
}

void Control::receive(Term& term, const LaneBroken& news) {
  const Card& card = term.epoch->view.members[news.place];
  if (term.retiring() || term.agreement.wanted() || (card.retiring && term.settled())) return;
  if (++breaks_[card.id].count >= kMaxBreaks) breaks_[card.id].reason = news.reason;
  look_around();
  term.agreement.want();
}

}  // namespace longgrain::hub
