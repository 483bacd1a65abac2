// Where a member's own threads leave things for the user's thread.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "hub/epoch.hpp"
#include "hub/messages.hpp"
#include "longgrain/hub/report.hpp"

namespace longgrain::hub {

// What a member has once it is in the job.
struct Welcome {
  std::shared_ptr<const Blueprint> blueprint;
  std::int64_t round = 0;  // The last that was committed.
  std::int64_t steps = 0;
  std::vector<Block> values;  // By chunk.
  Bytes snapshot;
};

// A committed round, or several updates in a row.
struct Outcome {
  Mode mode = Mode::kUpdate;
  std::int64_t round = 0;
  std::int64_t steps = 0;
  std::vector<int> ranks;  // The roster of the first.
  std::int64_t skipped = 0;
  std::vector<Block> outputs;  // By chunk. Empty where there is none.
  std::map<int, Bytes> parcels;
};

// An output of the round under way, which may yet be undone.
struct Arrival {
  Mode mode = Mode::kUpdate;
  Piece piece;
};

struct Fetched {
  std::int64_t steps = 0;
  std::vector<Kept> chunks;
};

struct Tray {
  std::string obstacle;  // Why the member is not in yet.
  std::optional<Welcome> welcome;
  std::vector<Arrival> arrivals;
  std::deque<Outcome> outcomes;
  std::optional<Fetched> fetched;
  bool snapshot_wanted = false;
  std::deque<Event> events;
  Status status;
  bool ended = false;
  std::exception_ptr failure;
};

class Desk {
 public:
  // Arrivals wake the user's thread only in batches of this many.
  static constexpr std::size_t kBatch = 8;

  // Calls `use` on the tray, under the lock.
  auto open(const auto& use) {
    const std::scoped_lock lock(mutex_);
    return use(tray_);
  }
  // The same, and wakes the user's thread.
  void put(const std::function<void(Tray&)>& change);
  bool wait(double seconds, const std::function<bool(const Tray&)>& has_come);

  void log(Event::Kind kind, std::string text);
  void arrive(Arrival arrival);
  void deliver(Outcome outcome);

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  Tray tray_;
};

}  // namespace longgrain::hub
