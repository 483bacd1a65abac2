#include "hub/lane/aggregation.hpp"

#include <algorithm>
#include <utility>

namespace longgrain::hub {

Aggregation::Aggregation(Links& links, const Plan& plan, const std::vector<Kept>& kept,
                         std::function<void(const Piece&)> arrived)
    : links_(&links),
      epoch_(&links.epoch()),
      blueprint_(&links.blueprint()),
      plan_(&plan),
      kept_(&kept),
      arrived_(std::move(arrived)),
      updates_(plan.call.mode == Mode::kUpdate),
      workers_(static_cast<int>(plan.roster.size())),
      duties_(kept.size()) {
  seat_roster();
  if (updates_) staged.resize(kept.size());
  const Layout& layout = epoch_->layout;
  const Arithmetic& arithmetic = blueprint_->arithmetic;
  const bool ordered = blueprint_->job.options.fixed_order;
  const int self = epoch_->self;
  for (std::size_t slot = 0; slot < duties_.size(); ++slot) {
    const int chunk = links.chunks()[slot];
    Duties& duties = duties_[slot];
    for (int team = 0; team < std::ssize(team_size_); ++team) {
      if (layout.relay(team, chunk) == self) duties.relays_for = team;
    }
    if (layout.two_phase() && duties.relays_for >= 0) {
      duties.awaits_relaying = true;
      const int size = team_size_[duties.relays_for];
      if (size > 0) duties.team = Tally(arithmetic, size, ordered);
    }
    if (layout.owner(chunk) == self) {
      duties.whole = Tally(arithmetic, layout.two_phase() ? teams_ : workers_, ordered);
      ++awaited;
    }
    duties.awaits_result = epoch_->is_worker(self);
    duties.awaits_sum = updates_ && layout.replica(chunk) == self;
    awaited += static_cast<int>(duties.awaits_result) + static_cast<int>(duties.awaits_sum);
  }
}

void Aggregation::seat_roster() {
  std::vector<bool> counts(epoch_->size());
  for (const int place : plan_->roster) counts[place] = true;
  seat_.assign(epoch_->size(), -1);
  for (const std::vector<int>& team : epoch_->layout.teams()) {
    int size = 0;
    for (const int place : team) {
      if (counts[place]) seat_[place] = size++;
    }
    team_size_.push_back(size);
    team_seat_.push_back(size > 0 ? teams_++ : -1);
  }
}

void Aggregation::receive(int from, Frame frame) {
  switch (frame.kind) {
    case Kind::kGradient:
      take_gradient(from, std::move(frame));
      break;
    case Kind::kPartial:
      take_partial(from, std::move(frame));
      break;
    case Kind::kResult:
      relay(from, frame);
      break;
    case Kind::kRelayed:
      take_result(from, frame);
      break;
    case Kind::kReplica:
      repeat_update(from, frame);
      break;
    default:
      throw ProtocolError("a frame that has no place in a step");
  }
}

void Aggregation::take_gradient(int from, Frame frame) {
  Duties& duties = duties_[links_->slot(frame)];
  const Layout& layout = epoch_->layout;
  const int chunk = static_cast<int>(frame.chunk);
  expect(duties.relays_for >= 0 && duties.relays_for == layout.team_of(from),
         "a gradient for another member");
  check_wire(frame, 1);
  if (seat_[from] < 0) return;  // The step closed without this worker.

  Tally& tally = layout.two_phase() ? duties.team : duties.whole;
  expect(!tally.has(seat_[from]), "a second gradient for a chunk");
  tally.add(seat_[from], std::move(frame.payload), frame.count);
  if (!tally.complete()) return;
  if (!layout.two_phase()) {
    conclude(chunk);
    return;
  }
  const std::int64_t count = tally.count();
  Block partial = count > 0 ? blueprint_->arithmetic.to_wire(tally.take_sum()) : Block();
  links_->send(layout.owner(chunk),
               frame_of(Kind::kPartial, plan_->round, chunk, std::move(partial), count));
}

void Aggregation::take_partial(int from, Frame frame) {
  Tally& tally = duties_[links_->slot(frame)].whole;
  const Layout& layout = epoch_->layout;
  const int chunk = static_cast<int>(frame.chunk);
  expect(layout.two_phase() && layout.owner(chunk) == epoch_->self, "a sum for another member");
  int team = 0;
  while (team < std::ssize(team_seat_) && layout.relay(team, chunk) != from) ++team;
  expect(team < std::ssize(team_seat_) && team_seat_[team] >= 0, "a sum from no team's relay");
  check_wire(frame, team_size_[team]);
  expect(!tally.has(team_seat_[team]), "a second sum from a relay");
  tally.add(team_seat_[team], std::move(frame.payload), frame.count);
  if (tally.complete()) conclude(chunk);
}

void Aggregation::conclude(int chunk) {
  const Layout& layout = epoch_->layout;
  Tally& tally = duties_[blueprint_->slot_of[chunk]].whole;
  const std::int64_t count = tally.count();
  const Block sum = tally.take_sum();
  Block result;
  if (updates_) {
    result = update(chunk, sum);
  } else if (count > 0) {
    result = blueprint_->arithmetic.to_wire(sum, plan_->call.mode == Mode::kMean ? workers_ : 1);
  }
  --awaited;

  if (layout.two_phase()) {
    for (int team = 0; team < std::ssize(team_size_); ++team) {
      links_->send(layout.relay(team, chunk),
                   frame_of(Kind::kResult, plan_->round, chunk, result, count));
    }
  } else {
    for (const int worker : layout.teams().front()) {
      links_->send(worker, frame_of(Kind::kRelayed, plan_->round, chunk, result, count));
    }
  }
  // The sum is a third of what the moments and values would be.
  if (const int replica = layout.replica(chunk); updates_ && replica >= 0) {
    links_->send(replica, frame_of(Kind::kReplica, plan_->round, chunk, sum, count));
  }
}

void Aggregation::relay(int from, const Frame& frame) {
  Duties& duties = duties_[links_->slot(frame)];
  const int chunk = static_cast<int>(frame.chunk);
  check_wire(frame, workers_);
  expect(from == epoch_->layout.owner(chunk) && std::exchange(duties.awaits_relaying, false),
         "a result that this member does not relay");
  for (const int worker : epoch_->layout.teams()[duties.relays_for]) {
    links_->send(worker, frame_of(Kind::kRelayed, plan_->round, chunk, frame.payload, frame.count));
  }
}

void Aggregation::take_result(int from, const Frame& frame) {
  const int slot = links_->slot(frame);
  const Layout& layout = epoch_->layout;
  Piece output{static_cast<int>(frame.chunk), frame.payload};
  check_wire(frame, workers_);
  expect(duties_[slot].awaits_result &&
             from == layout.relay(layout.team_of(epoch_->self), output.chunk),
         "a result that this member does not await");
  duties_[slot].awaits_result = false;
  --awaited;

  const Block& values = (*kept_)[slot].values;
  if (frame.count == 0) {
    if (updates_) staged[slot].values = values;
    return;
  }
  if (updates_) {
    output.block = blueprint_->arithmetic.apply(values, frame.payload);
    staged[slot].values = output.block;
  }
  arrived_(output);
  outputs.push_back(std::move(output));
}

void Aggregation::repeat_update(int from, const Frame& frame) {
  const int slot = links_->slot(frame);
  const int chunk = static_cast<int>(frame.chunk);
  const Block sum = frame.count > 0 ? values_in(frame, *blueprint_) : Block();
  expect(from == epoch_->layout.owner(chunk) && std::exchange(duties_[slot].awaits_sum, false),
         "a sum for a chunk of which this member is not the replica");
  update(chunk, sum);
  --awaited;
}

// Returns the result for the workers. They take their values from that alone, even a worker that is
// the replica, so that they agree whatever their maths libraries do.
Block Aggregation::update(int chunk, const Block& sum) {
  const int slot = blueprint_->slot_of[chunk];
  const Kept& kept = (*kept_)[slot];
  Update next{kept.values, kept.moments.value_or(Moments{}), {}};
  if (!sum.empty()) {
    const int group = blueprint_->job.groups[blueprint_->chunks.all[chunk].tensor];
    next = blueprint_->arithmetic.update(next.values, next.moments, sum, workers_,
                                         plan_->call.rules[group]);
  }
  staged[slot].moments = std::move(next.moments);
  staged[slot].as_owner = epoch_->layout.owner(chunk) == epoch_->self;
  if (!epoch_->is_worker(epoch_->self)) staged[slot].values = std::move(next.values);
  return std::move(next.result);
}

void Aggregation::check_wire(const Frame& frame, std::int64_t most) const {
  const std::size_t bytes = blueprint_->arithmetic.wire_bytes(blueprint_->size_of(frame.chunk));
  expect(frame.count <= most, "a sum of too many gradients");
  expect(frame.payload.size() == (frame.count > 0 ? bytes : 0), "a chunk of the wrong size");
}

}  // namespace longgrain::hub
