#include "hub/desk.hpp"

#include <chrono>
#include <utility>

#include "hub/job.hpp"

namespace longgrain::hub {
namespace {

constexpr std::size_t kMaxEvents = 4096;  // For a user who never calls.

// A worker that is behind needs only the newest parameters.
void merge(Outcome& into, Outcome& later) {
  into.round = later.round;
  into.steps = later.steps;
  ++into.skipped;
  for (std::size_t chunk = 0; chunk < later.outputs.size(); ++chunk) {
    if (!later.outputs[chunk].empty()) into.outputs[chunk] = std::move(later.outputs[chunk]);
  }
}

}  // namespace

void Desk::put(const std::function<void(Tray&)>& change) {
  open(change);
  changed_.notify_all();
}

bool Desk::wait(double seconds, const std::function<bool(const Tray&)>& has_come) {
  std::unique_lock lock(mutex_);
  return changed_.wait_for(lock, std::chrono::duration<double>(seconds),
                           [&] { return has_come(tray_); });
}

void Desk::log(Event::Kind kind, std::string text) {
  put([&](Tray& tray) {
    if (tray.events.size() == kMaxEvents) tray.events.pop_front();
    tray.events.push_back({kind, one_line(std::move(text))});
  });
}

void Desk::arrive(Arrival arrival) {
  const std::size_t waiting = open([&](Tray& tray) {
    tray.arrivals.push_back(std::move(arrival));
    return tray.arrivals.size();
  });
  if (waiting == kBatch) changed_.notify_all();
}

void Desk::deliver(Outcome outcome) {
  put([&](Tray& tray) {
    tray.arrivals.clear();
    const bool follows_update =
        !tray.outcomes.empty() && tray.outcomes.back().mode == Mode::kUpdate;
    if (follows_update && outcome.mode == Mode::kUpdate) {
      merge(tray.outcomes.back(), outcome);
    } else {
      tray.outcomes.push_back(std::move(outcome));
    }
  });
}

}  // namespace longgrain::hub
