#include "hub/control/peers.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "hub/clock.hpp"

namespace longgrain::hub {
namespace {

constexpr std::size_t kMaxPeers = std::size_t{3} * kMaxMembers;
constexpr double kLongestTick = 0.25;
constexpr double kLongestBeat = 2;
// A stalled connection needs no limit of its own here: its peer is silent.
constexpr Connection::Limits kLimits{kMaxMessageBytes, 0};

}  // namespace

Peers::Peers(Loop& loop, MemberId self, std::string secret, Handlers handlers)
    : loop_(&loop), self_(self), secret_(std::move(secret)), handlers_(std::move(handlers)) {}

double Peers::tick_seconds() const { return std::min(timeout_ / 20, kLongestTick); }

void Peers::accept(MemberId from, const Socket& socket) {
  if (from == self_ || (peers_.size() >= kMaxPeers && !peers_.contains(from))) return;
  Peer& peer = peers_[from];
  peer.in = std::make_unique<Connection>(*loop_, socket, kLimits, handlers_for(from, &Peer::in));
  peer.heard = now();
  if (!peer.member) peer.why_closed.clear();
}

void Peers::call(MemberId id, const Address& address) {
  Peer& peer = peers_[id];
  peer.heard = now();
  peer.why_closed.clear();
  if (peer.out) return;
  peer.out = std::make_unique<Connection>(*loop_, address, secret_, Hello{self_, id, 0, 0}, kLimits,
                                          handlers_for(id, &Peer::out));
}

void Peers::enter(const View& view, double timeout) {
  epoch_ = view.epoch;
  timeout_ = timeout;
  for (auto& [id, peer] : peers_) peer.member = false;
  for (const Card& card : view.members) {
    if (card.id == self_) continue;
    call(card.id, card.addresses.front());
    peers_[card.id].member = true;
  }
}

void Peers::hang_up(MemberId id) { peers_.erase(id); }

void Peers::send(MemberId to, Message message) {
  if (to != self_) {
    write(to, encode(std::move(message)));
    return;
  }
  loop_->post([this, epoch = epoch_, message = std::move(message)]() mutable {
    handlers_.received(self_, epoch, std::move(message));
  });
}

void Peers::broadcast(const View& view, const Message& message) {
  const Block bytes = encode(message);
  for (const Card& card : view.members) {
    if (card.id == self_) {
      send(self_, message);
    } else {
      write(card.id, bytes);
    }
  }
}

bool Peers::flushed() const {
  return std::ranges::none_of(peers_, [](const auto& entry) {
    const Peer& peer = entry.second;
    return peer.member && peer.out && peer.out->backlog() > 0;
  });
}

std::string Peers::why_closed(MemberId id) const {
  if (id == self_) return {};
  const auto found = peers_.find(id);
  return found == peers_.end() ? "it has gone" : found->second.why_closed;
}

double Peers::silence(MemberId id) const {
  if (id == self_) return 0;
  const auto found = peers_.find(id);
  return found == peers_.end() ? std::numeric_limits<double>::infinity()
                               : now() - found->second.heard;
}

void Peers::tick() {
  const double time = now();
  // If this process was paused or starved, the silence was its own.
  if (const double gap = time - std::exchange(ticked_, time); gap > timeout_ / 4) {
    for (auto& [id, peer] : peers_) peer.heard = std::min(time, peer.heard + gap);
  }
  std::erase_if(peers_, [time](const auto& entry) {
    const Peer& peer = entry.second;
    return !peer.member && ((!peer.in && !peer.out) || time - peer.heard > kGuestSilence);
  });
  if (time - beaten_ < std::min(timeout_ / 10, kLongestBeat)) return;
  beaten_ = time;
  const Block beat = encode(Heartbeat{});
  for (const auto& [id, peer] : peers_) write(id, beat);
}

Connection::Handlers Peers::handlers_for(MemberId id, std::unique_ptr<Connection> Peer::* which) {
  const auto received = [this, id](const Frame& frame) {
    if (frame.kind != Kind::kMessage) throw ProtocolError("data on a control connection");
    Message message = decode({frame.payload.data(), frame.payload.size()});
    peers_[id].heard = now();
    if (std::holds_alternative<Heartbeat>(message)) return;
    handlers_.received(id, frame.epoch, std::move(message));
  };
  const auto closed = [this, id, which](const std::string& reason) {
    Peer& peer = peers_[id];
    if (peer.why_closed.empty()) peer.why_closed = reason;
    (peer.*which).reset();
    handlers_.closed();
  };
  return {received, nullptr, closed};
}

void Peers::write(MemberId to, const Block& message) {
  const auto found = peers_.find(to);
  if (found == peers_.end()) return;
  const Peer& peer = found->second;
  Connection* connection = peer.out || peer.member ? peer.out.get() : peer.in.get();
  if (connection != nullptr) connection->send({Kind::kMessage, epoch_, 0, 0, 0, message});
}

}  // namespace longgrain::hub
