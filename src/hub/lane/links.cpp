#include "hub/lane/links.hpp"

#include <algorithm>

#include "hub/clock.hpp"

namespace longgrain::hub {
namespace {

// A stripe may be ahead by this many chunks, or by this part of its own.
constexpr std::size_t kLeadChunks = 4;
constexpr std::size_t kLeadDivisor = 64;
// Seconds. A shorter lead is jitter, and on a fast network a pause for it would cost more than it
// saves.
constexpr double kLongLead = 2e-3;
constexpr double kPause = 1e-3;

}  // namespace

Links::Links(Loop& loop, const Epoch& epoch, int stripe, Pace& pace, const std::string& secret,
             Handlers handlers)
    : loop_(&loop),
      epoch_(&epoch),
      stripe_(stripe),
      pace_(&pace),
      handlers_(std::move(handlers)),
      links_(epoch.size()) {
  pace.note(stripe, 0);
  const std::vector<Card>& members = epoch.view.members;
  for (int place = 0; place < epoch.self; ++place) {
    const Card& peer = members[place];
    const Hello hello{members[epoch.self].id, peer.id, epoch.view.epoch,
                      static_cast<std::uint32_t>(stripe)};
    links_[place].connection =
        std::make_unique<Connection>(loop, peer.addresses[stripe % peer.addresses.size()], secret,
                                     hello, limits(), handlers_for(place));
  }
}

void Links::accept(int from, const Socket& socket) {
  if (from <= epoch_->self) return;
  Link& link = links_[from];
  if (link.connection || link.broken) return;
  link.connection = std::make_unique<Connection>(*loop_, socket, limits(), handlers_for(from));
  for (Frame& frame : std::exchange(link.early, {})) link.connection->send(std::move(frame));
  take_turns();
}

int Links::slot(const Frame& frame) const {
  const Blueprint& all = blueprint();
  expect(frame.chunk < all.stripe_of.size() && all.stripe_of[frame.chunk] == stripe_,
         "a frame for a chunk of another stripe");
  return all.slot_of[frame.chunk];
}

void Links::send(int to, Frame frame) {
  frame.epoch = epoch_->view.epoch;
  Link& link = links_[to];
  if (to == epoch_->self) {
    handlers_.received(to, std::move(frame));
  } else if (link.connection) {
    link.connection->send(std::move(frame));
  } else if (!link.broken) {
    link.early.push_back(std::move(frame));
  }
}

void Links::send_in_turn(int to, Frame frame) {
  turns_.emplace_back(to, std::move(frame));
  pace_->note(stripe_, turns_.size());
  if (turns_.size() == 1) take_turns();
}

void Links::drop_turns() {
  turns_.clear();
  pace_->note(stripe_, 0);
  ahead_since_.reset();
}

void Links::cut(int place, const std::string& reason) {
  Link& link = links_[place];
  if (std::exchange(link.broken, true)) return;
  handlers_.broken(place, reason);
  link.connection.reset();
}

Connection::Limits Links::limits() const {
  return {blueprint().max_payload, blueprint().job.options.timeout};
}

Connection::Handlers Links::handlers_for(int place) {
  return {[this, place](Frame frame) { handlers_.received(place, std::move(frame)); },
          [this] { take_turns(); },
          [this, place](const std::string& reason) { cut(place, reason); }};
}

void Links::take_turns() {
  while (!turns_.empty()) {
    const int to = turns_.front().first;
    const Connection* connection = links_[to].connection.get();
    if (to != epoch_->self && (!connection || connection->backlog() > 0)) return;
    if (is_far_ahead() || (connection && connection->congested())) {
      pause();
      return;
    }
    Frame frame = std::move(turns_.front().second);
    turns_.pop_front();
    pace_->note(stripe_, turns_.size());
    send(to, std::move(frame));
  }
}

// The stripe that has most to send never is, so some stripe always goes on.
bool Links::is_far_ahead() {
  const std::size_t lead = std::max(kLeadChunks, chunks().size() / kLeadDivisor);
  if (pace_->most_unsent(epoch_->view.stripes) <= turns_.size() + lead) {
    ahead_since_.reset();
    return false;
  }
  if (!ahead_since_) ahead_since_ = now();
  return now() - *ahead_since_ >= kLongLead;
}

void Links::pause() {
  if (pause_) return;
  pause_ = std::make_shared<Links*>(this);
  loop_->post_after(kPause, [pause = std::weak_ptr(pause_)] {
    if (const auto links = pause.lock()) {
      (*links)->pause_.reset();
      (*links)->take_turns();
    }
  });
}

Block values_in(const Frame& frame, const Blueprint& blueprint) {
  const std::size_t bytes = blueprint.arithmetic.exact_bytes(blueprint.size_of(frame.chunk));
  expect(frame.payload.size() == bytes, "values of the wrong size");
  return frame.payload;
}

Moments moments_in(const Frame& frame, const Blueprint& blueprint) {
  const std::size_t bytes = blueprint.arithmetic.exact_bytes(blueprint.size_of(frame.chunk));
  const std::size_t size = frame.payload.size();
  expect(size % bytes == 0 && size <= 3 * bytes, "moments of the wrong size");
  return {frame.payload, frame.count};
}

}  // namespace longgrain::hub
