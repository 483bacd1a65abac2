#include "base/team.hpp"

#include <algorithm>
#include <chrono>
#include <system_error>
#include <utility>

#ifdef __linux__
#include <pthread.h>
#include <sched.h>
#endif

namespace longgrain {
namespace {

void relax_cpu() {
#ifdef __x86_64__
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");  // NOLINT(portability-no-assembler)
#endif
}

// Linux may queue a new or waking thread behind its caller, and take milliseconds to move it to an
// idle core: longer than many solves. This is only a hint, so a refusal does not matter.
void keep_off_this_core([[maybe_unused]] std::thread& thread) {
#ifdef __linux__
  cpu_set_t cores;
  const int own = sched_getcpu();
  if (own < 0 || sched_getaffinity(0, sizeof(cores), &cores) != 0 || CPU_COUNT(&cores) < 2) return;
  CPU_CLR(own, &cores);
  pthread_setaffinity_np(thread.native_handle(), sizeof(cores), &cores);
#endif
}

// Waking a sleeping thread takes longer than a whole working-set step, so spin a little first.
template <class State>
void wait_while(const std::atomic<State>& state, State unwanted) {
  using Clock = std::chrono::steady_clock;
  constexpr auto kSpin = std::chrono::microseconds(100);
  for (const auto start = Clock::now(); Clock::now() - start < kSpin;) {
    for (int spin = 0; spin < 32; ++spin) {
      if (state.load() != unwanted) return;
      relax_cpu();
    }
  }
  state.wait(unwanted);
}

}  // namespace

Team::~Team() {
  for (Mailbox& mailbox : mailboxes_) {
    mailbox.state.store(State::kQuit);
    mailbox.state.notify_all();
  }
  for (std::thread& thread : threads_) thread.join();
}

int Team::parts_for(Index work, Index grain) const {
  return static_cast<int>(std::clamp<Index>(work / grain, 1, size_));
}

void Team::hire(int helpers) {
  while (std::ssize(mailboxes_) < helpers) {
    Mailbox& mailbox = mailboxes_.emplace_back();
    const auto part = static_cast<int>(mailboxes_.size());
    try {
      keep_off_this_core(threads_.emplace_back([this, &mailbox, part] { serve(mailbox, part); }));
    } catch (const std::system_error&) {
      continue;  // The system is out of threads. The caller runs this part itself.
    }
  }
}

void Team::run_if_unclaimed(Mailbox& mailbox, int part) {
  State expected = State::kPosted;
  if (!mailbox.state.compare_exchange_strong(expected, State::kRunning)) return;
  try {
    invoke_(task_, part);
  } catch (...) {
    mailbox.failure = std::current_exception();
  }
  mailbox.state.store(State::kIdle);
  mailbox.state.notify_all();
}

void Team::serve(Mailbox& mailbox, int part) {
  for (State seen = mailbox.state.load(); seen != State::kQuit; seen = mailbox.state.load()) {
    if (seen == State::kPosted) {
      run_if_unclaimed(mailbox, part);
    } else {
      wait_while(mailbox.state, seen);
    }
  }
}

void Team::dispatch(int parts, const void* task, Invoke invoke) {
  const int helpers = parts - 1;
  hire(helpers);
  task_ = task;
  invoke_ = invoke;
  for (int helper = 0; helper < helpers; ++helper) {
    mailboxes_[helper].state.store(State::kPosted);
    mailboxes_[helper].state.notify_all();
  }
  std::exception_ptr failure;
  try {
    invoke(task, 0);
  } catch (...) {
    failure = std::current_exception();
  }
  for (int helper = 0; helper < helpers; ++helper) run_if_unclaimed(mailboxes_[helper], helper + 1);
  for (int helper = 0; helper < helpers; ++helper) {
    wait_while(mailboxes_[helper].state, State::kRunning);
    const std::exception_ptr thrown = std::exchange(mailboxes_[helper].failure, nullptr);
    if (!failure) failure = thrown;
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace longgrain
