#include "hub/lane/restoration.hpp"

namespace longgrain::hub {

Restoration::Restoration(const Links& links, int source) : links_(&links), source_(source) {
  const Epoch& epoch = links.epoch();
  staged.resize(links.chunks().size());
  for (const int chunk : links.chunks()) {
    if (epoch.keeps_values(epoch.self, chunk)) ++awaited;
    if (epoch.keeps_moments(epoch.self, chunk)) ++awaited;
  }
}

void Restoration::receive(int from, Frame frame) {
  const Epoch& epoch = links_->epoch();
  Kept& kept = staged[links_->slot(frame)];
  const int chunk = static_cast<int>(frame.chunk);
  expect(from == source_, "state from a member that is not its source");
  if (frame.kind == Kind::kNewValues) {
    expect(epoch.keeps_values(epoch.self, chunk) && kept.values.empty(), "unwanted values");
    kept.values = values_in(frame, links_->blueprint());
    if (epoch.is_worker(epoch.self)) outputs.push_back({chunk, kept.values});
  } else {
    expect(frame.kind == Kind::kNewMoments, "a frame that has no place in a restore");
    expect(epoch.keeps_moments(epoch.self, chunk) && !kept.moments, "unwanted moments");
    kept.moments = moments_in(frame, links_->blueprint());
    kept.as_owner = epoch.layout.owner(chunk) == epoch.self;
  }
  --awaited;
}

void send_restored(Links& links, std::int64_t round, const std::vector<Kept>& state) {
  const Epoch& epoch = links.epoch();
  for (const int chunk : links.chunks()) {
    const Kept& kept = state[chunk];
    for (int place = 0; place < epoch.size(); ++place) {
      if (epoch.keeps_values(place, chunk)) {
        links.send_in_turn(place, frame_of(Kind::kNewValues, round, chunk, kept.values, 0));
      }
      if (epoch.keeps_moments(place, chunk)) {
        links.send_in_turn(
            place, frame_of(Kind::kNewMoments, round, chunk, kept.moments.value_or(Moments{})));
      }
    }
  }
}

}  // namespace longgrain::hub
