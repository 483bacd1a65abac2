#include "hub/lane/links.hpp"

namespace longgrain::hub {

Links::Links(Loop& loop, const Epoch& epoch, int stripe, const std::string& secret,
             Handlers handlers)
    : loop_(&loop),
      epoch_(&epoch),
      stripe_(stripe),
      handlers_(std::move(handlers)),
      links_(epoch.size()) {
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
  if (turns_.size() == 1) take_turns();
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
    Frame frame = std::move(turns_.front().second);
    turns_.pop_front();
    send(to, std::move(frame));
  }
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
