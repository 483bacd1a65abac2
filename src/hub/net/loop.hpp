#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <optional>

namespace longgrain::hub {

// An event loop on a thread of its own. Listeners and connections belong to one loop: they are
// made, used and destroyed on its thread, or once it has stopped, and before it is destroyed.
class Loop {
 public:
  // `failed` gets what a task or a handler throws, on the loop's thread, and the loop goes on.
  Loop(std::optional<int> core, std::function<void(std::exception_ptr)> failed);
  Loop(const Loop&) = delete;
  Loop(Loop&&) = delete;
  Loop& operator=(const Loop&) = delete;
  Loop& operator=(Loop&&) = delete;
  ~Loop();

  // From any thread. Tasks run in the order in which they were posted, or not at all after stop().
  void post(std::function<void()> task);
  void post_after(double seconds, std::function<void()> task);
  // From another thread. Waits for the task that is running.
  void stop();

  // By this loop's connections. From any thread.
  [[nodiscard]] std::int64_t bytes_sent() const;
  [[nodiscard]] std::int64_t bytes_received() const;

  struct Core;  // Asio's part, which only the files of this folder see.
  [[nodiscard]] Core& core() const { return *core_; }

 private:
  std::unique_ptr<Core> core_;
};

}  // namespace longgrain::hub
