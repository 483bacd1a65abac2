#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <exception>
#include <thread>
#include <vector>

#include "base/index.hpp"

namespace longgrain {

// The threads of one solve. A team starts them on first need and joins them when it is destroyed,
// so nothing outlives a call: solves can run side by side, and a forked child inherits no state.
//
// Work comes in numbered parts. Thread p takes part p, which keeps its data in one cache from call
// to call, and the caller takes any part that has not been started by the time it is free. A busy
// machine therefore never stalls a step, and results depend on the parts, not on who ran them.
class Team {
 public:
  static constexpr int kMaxThreads = 1024;

  explicit Team(int size) : size_(size) {}
  Team(const Team&) = delete;
  Team(Team&&) = delete;
  Team& operator=(const Team&) = delete;
  Team& operator=(Team&&) = delete;
  ~Team();

  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] int threads_used() const { return 1 + static_cast<int>(threads_.size()); }

  // How many parts to cut `work` into, if a part is worth a thread only from `grain` up.
  [[nodiscard]] int parts_for(Index work, Index grain) const;

  // Calls task(part) for each part in [0, parts), parts <= size(), and waits for all of them.
  // Rethrows the exception of the lowest part that threw. A task must not call run.
  template <class Task>
  void run(int parts, const Task& task) {
    if (parts == 1) {
      task(0);
      return;
    }
    dispatch(parts, &task,
             [](const void* erased, int part) { (*static_cast<const Task*>(erased))(part); });
  }

 private:
  enum class State : std::uint32_t { kIdle, kPosted, kRunning, kQuit };  // NOLINT: futex size
  using Invoke = void (*)(const void*, int);

  struct alignas(128) Mailbox {  // One per helper, on cache lines of its own.
    std::atomic<State> state{State::kIdle};
    std::exception_ptr failure;
  };

  void dispatch(int parts, const void* task, Invoke invoke);
  void hire(int helpers);
  void serve(Mailbox& mailbox, int part);
  void run_if_unclaimed(Mailbox& mailbox, int part);

  int size_;
  const void* task_ = nullptr;
  Invoke invoke_ = nullptr;
  std::deque<Mailbox> mailboxes_;
  std::vector<std::thread> threads_;
};

}  // namespace longgrain
