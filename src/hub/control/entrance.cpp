#include "hub/control/entrance.hpp"

#include "hub/clock.hpp"

namespace longgrain::hub {

void Entrance::knock_at(const std::vector<Contact>& contacts) {
  informed_ = true;
  for (const auto& [id, address] : contacts) {
    if (id == peers_->self()) continue;
    const auto [door, is_new] = doors_.try_emplace(id, Door{now()});
    if (!is_new && is_open(id)) continue;
    if (!is_new) door->second = {door->second.first_knock, true, false};
    peers_->call(id, address);
    peers_->send(id, knock_);
  }
}

void Entrance::receive(MemberId from, const Waiting& waiting) {
  const auto door = doors_.find(from);
  if (door == doors_.end()) return;
  door->second.known = true;
  door->second.running = waiting.running;
  // A rank 0 that has started again only waits to join the job that runs.
  if (waiting.running || speaker_ == 0 || !doors_[speaker_].running || !is_open(speaker_)) {
    speaker_ = from;
    said_ = waiting.reason;
  }
}

void Entrance::enter(const View& view) {
  for (const auto& [id, door] : doors_) {
    if (view.find(id) < 0) peers_->hang_up(id);
  }
  doors_.clear();
}

bool Entrance::is_clear() {
  bool clear = informed_;
  for (auto& [id, door] : doors_) {
    if (!is_open(id)) door = {door.first_knock, true, false};
    if (door.running || (!door.known && now() - door.first_knock < kGuestSilence)) clear = false;
  }
  return clear;
}

std::string Entrance::obstacle() const {
  if (said_.empty() || is_open(speaker_)) return said_;
  return said_ + " (so said a member that has since gone)";
}

}  // namespace longgrain::hub
