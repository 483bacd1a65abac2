#include "hub/lane/handover.hpp"

#include <utility>

#include "longgrain/comm/transport.hpp"

namespace longgrain::hub {
namespace {

// Of a chunk.
constexpr std::byte kValues{1};
constexpr std::byte kMoments{2};
constexpr std::byte kAsOwner{4};

// Of a member.
constexpr std::int64_t kWantsSnapshot = 1;
constexpr std::int64_t kHasSnapshot = 2;
constexpr std::int64_t kSeesCheckpoint = 4;

std::byte describe(const Kept& kept) {
  std::byte bits{};
  if (!kept.values.empty()) bits |= kValues;
  if (kept.moments) bits |= kept.as_owner ? kMoments | kAsOwner : kMoments;
  return bits;
}

}  // namespace

Handover::Handover(Links& links, std::vector<Kept>& kept, Supplies supplies)
    : links_(&links),
      epoch_(&links.epoch()),
      kept_(&kept),
      supplies_(std::move(supplies)),
      slots_(links.blueprint().job.has_parameters && epoch_->view.round > 0
                 ? static_cast<int>(kept.size())
                 : 0),
      holdings_(epoch_->size()) {}

void Handover::start() {
  const Block chunks = slots_ > 0 ? Block(slots_) : Block();
  for (int slot = 0; slot < slots_; ++slot) {
    const Kept& kept = (*kept_)[slot];
    const int chunk = links_->chunks()[slot];
    chunks.data()[slot] = describe(kept);
    if (epoch_->keeps_values(epoch_->self, chunk) && kept.values.empty()) ++awaited_;
    if (epoch_->keeps_moments(epoch_->self, chunk) && !kept.moments) ++awaited_;
  }
  std::int64_t flags = 0;
  if (supplies_.wants_snapshot) {
    flags |= kWantsSnapshot;
    ++awaited_;
  }
  if (supplies_.snapshot) flags |= kHasSnapshot;
  if (supplies_.fallback && supplies_.fallback->visible()) flags |= kSeesCheckpoint;
  for (int place = 0; place < epoch_->size(); ++place) {
    links_->send(place, frame_of(Kind::kHoldings, epoch_->view.round, 0, chunks, flags));
  }
}

void Handover::receive(int from, const Frame& frame) {
  if (frame.kind == Kind::kHoldings) {
    expect(!holdings_[from].told && std::cmp_equal(frame.payload.size(), slots_),
           "malformed holdings");
    holdings_[from] = {true, frame.count, frame.payload};
    if (++told_ == epoch_->size()) decide();
    return;
  }
  if (frame.kind == Kind::kSnapshot) {
    expect(supplies_.wants_snapshot, "an unwanted snapshot");
    parcel_.add(frame);
    if (parcel_.complete()) --awaited_;
    return;
  }
  expect(slots_ > 0, "state for a job that has none");
  Kept& kept = (*kept_)[links_->slot(frame)];
  const int chunk = static_cast<int>(frame.chunk);
  if (frame.kind == Kind::kValues) {
    expect(epoch_->keeps_values(epoch_->self, chunk) && kept.values.empty(), "unwanted values");
    kept.values = values_in(frame, links_->blueprint());
  } else {
    expect(epoch_->keeps_moments(epoch_->self, chunk) && !kept.moments, "unwanted moments");
    kept.moments = moments_in(frame, links_->blueprint());
  }
  --awaited_;
}

void Handover::decide() {
  pass_snapshot();
  for (int slot = 0; slot < slots_; ++slot) {
    pass_values(slot);
    pass_moments(slot);
  }
  decided_ = true;
  // Each may hold the whole model, and this object lives as long as the epoch.
  supplies_.fallback.reset();
  supplies_.snapshot.reset();
}

void Handover::pass_snapshot() {
  const int source = first_with(kHasSnapshot);
  if (source < 0 && supplies_.wants_snapshot) {
    throw comm::NetworkError(
        "the worker that let this one in was lost before it caught up; start it again");
  }
  if (source != epoch_->self) return;
  std::vector<int> wanting;
  for (int place = 0; place < epoch_->size(); ++place) {
    if ((holdings_[place].flags & kWantsSnapshot) != 0) wanting.push_back(place);
  }
  if (wanting.empty()) return;
  send_parcel(*links_, wanting, Kind::kSnapshot, epoch_->view.round, *supplies_.snapshot);
}

void Handover::pass_values(int slot) {
  const int chunk = links_->chunks()[slot];
  const int source = holder(slot, kValues);
  if (source < 0) throw comm::NetworkError("every member that had the parameters was lost");
  if (source != epoch_->self) return;
  for (int place = 0; place < epoch_->size(); ++place) {
    if (epoch_->keeps_values(place, chunk) && !holds(place, slot, kValues)) {
      links_->send(place,
                   frame_of(Kind::kValues, epoch_->view.round, chunk, (*kept_)[slot].values, 0));
    }
  }
}

void Handover::pass_moments(int slot) {
  const int chunk = links_->chunks()[slot];
  int source = holder(slot, kAsOwner);
  if (source < 0) {
    source = holder(slot, kMoments);
    if (source >= 0) ++recovery_.replica;
  }
  Moments moments = (*kept_)[slot].moments.value_or(Moments{});
  if (source < 0) {
    const int reader = first_with(kSeesCheckpoint);
    ++(reader >= 0 ? recovery_.checkpoint : recovery_.afresh);
    source = reader >= 0 ? reader : epoch_->layout.owner(chunk);
    if (reader == epoch_->self) moments = supplies_.fallback->moments(links_->blueprint(), chunk);
  }
  if (source != epoch_->self) return;
  for (const int place : {epoch_->layout.owner(chunk), epoch_->layout.replica(chunk)}) {
    if (place >= 0 && !holds(place, slot, kMoments)) {
      links_->send(place, frame_of(Kind::kMoments, epoch_->view.round, chunk, moments));
    }
  }
}

bool Handover::holds(int place, int slot, std::byte what) const {
  return (holdings_[place].chunks.data()[slot] & what) != std::byte{};
}

// The search starts at another member for each chunk, which spreads the sending.
int Handover::holder(int slot, std::byte what) const {
  for (int turn = 0; turn < epoch_->size(); ++turn) {
    const int place = (slot + turn) % epoch_->size();
    if (holds(place, slot, what)) return place;
  }
  return -1;
}

int Handover::first_with(std::int64_t flag) const {
  for (int place = 0; place < epoch_->size(); ++place) {
    if ((holdings_[place].flags & flag) != 0) return place;
  }
  return -1;
}

}  // namespace longgrain::hub
