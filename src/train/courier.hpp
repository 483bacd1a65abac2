#pragma once

#include <atomic>
#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>

#include "base/index.hpp"

namespace longgrain::train {

// A thread that runs errand(0), errand(1), ... as they are released. Exchanges need one, because
// MPI moves nothing unless it is called, and because a sum over a group takes several turns.
class Courier {
 public:
  // An errand that waits should give up once `abandoned` is true.
  Courier(std::function<void(Index)> errand, std::atomic<bool>& abandoned);
  Courier(const Courier&) = delete;
  Courier& operator=(const Courier&) = delete;
  // Finishes what was released, unless an exception is passing: that must not wait for peers.
  ~Courier();

  void release_next();

  // Returns once `count` errands are done. Once one has failed, this throws its error. It throws
  // Cancelled if `cancelled`, which may be empty, returns true.
  void wait_for(Index count, const std::function<bool()>& cancelled);

 private:
  void serve();

  std::function<void(Index)> errand_;
  std::atomic<bool>* abandoned_;
  int exceptions_at_start_ = std::uncaught_exceptions();
  std::mutex mutex_;
  std::condition_variable changed_;
  Index released_ = 0;
  Index done_ = 0;
  bool closing_ = false;
  std::exception_ptr failure_;
  std::thread thread_;
};

}  // namespace longgrain::train
