#pragma once

#include <atomic>
#include <thread>

#include "base/monitor.hpp"

namespace longgrain::ot::tiles {

// Notices cancellation inside a block of a pass. Blocks are sized for costs that are only read,
// and in a thousand dimensions one takes seconds.
class Watch {
 public:
  // For the thread that called the solver, before each pass.
  void begin(Monitor& monitor) {
    monitor_ = &monitor;
    caller_ = std::this_thread::get_id();
    cancelled_ = false;
  }

  // On that thread, throws what the monitor throws. On the others, tells whether it has, in which
  // case nobody will read their results.
  bool cancelled() {
    if (std::this_thread::get_id() != caller_) return cancelled_;
    try {
      monitor_->poll();
    } catch (...) {
      cancelled_ = true;
      throw;
    }
    return false;
  }

 private:
  Monitor* monitor_ = nullptr;
  std::thread::id caller_;
  std::atomic<bool> cancelled_ = false;
};

}  // namespace longgrain::ot::tiles
