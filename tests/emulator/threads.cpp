// A thread runs until it returns or must wait, and a warp until all its lanes wait for the block.
// Warps thus drift as far apart as CUDA allows, which is what exposes a missing barrier.
//
// No sanitizer instruments this file: to ThreadSanitizer the scheduler would race with itself.
#include "emulator/threads.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <numeric>
#include <random>
#include <utility>

#include "base/text.hpp"
#include "emulator/emulator.hpp"
#include "emulator/fiber.hpp"

namespace longgrain::emulator {

Position position;

namespace {

using device::kWarp;

constexpr int kMostWarps = kMostThreads / kWarp;

// A list whose operations call nothing that a sanitizer intercepts.
template <class T>
class Stack {
 public:
  [[nodiscard]] bool empty() const { return size_ == 0; }
  void push(T item) { items_[size_++] = item; }
  T pop() { return items_[--size_]; }
  void clear() { size_ = 0; }

 private:
  std::array<T, kMostThreads> items_{};
  int size_ = 0;
};

struct Thread {
  Fiber* fiber = nullptr;  // Null before it starts and after it returns.
  Site site;               // Where it last waited.
  unsigned mask = 0;
  int source_lane = 0;
  std::uint64_t given = 0;
  std::uint64_t taken = 0;
};

// Tokens for publish and observe. Rounds alternate, so that a thread which is slow to leave one
// learns nothing from those that have reached the next.
struct Rounds {
  std::array<std::uint64_t, 2> tokens{};
  int count = 0;

  void* token() { return &tokens[count % 2]; }
};

struct Warp {
  unsigned waiting = 0;
  unsigned votes = 0;
  std::array<Rounds, kWarp> rounds;  // By the first lane of the mask.
};

bool same(const Site& left, const Site& right) {
  return left.line() == right.line() && left.column() == right.column() &&
         (left.file_name() == right.file_name() ||
          std::strcmp(left.file_name(), right.file_name()) == 0);
}

std::string place(const Site& site) { return concat(site.file_name(), ":", site.line()); }

void work();

class Scheduler {  // NOLINT(*-random-generator-seed): a run must repeat.
 public:
  void seed(std::uint64_t seed) { random_.seed(seed + 1); }

  void run_grid(const device::Launch& launch) {
    call_ = launch.kernel;
    arguments_ = launch.arguments.data();
    size_ = launch.threads;
    position.threads.x = launch.threads;
    position.blocks.x = launch.blocks;
    // A new fiber for every thread of the block, or to ThreadSanitizer they would all be one.
    if (kFindsRaces) {
      while (std::ssize(fibers_) < size_) add_fiber();
    }
    std::iota(lane_order_.begin(), lane_order_.end(), 0);
    std::ranges::shuffle(lane_order_, random_);
    std::vector<unsigned> blocks(launch.blocks);
    std::iota(blocks.begin(), blocks.end(), 0U);
    std::ranges::shuffle(blocks, random_);
    for (const unsigned block : blocks) run_block(block);
  }

  // The life of every fiber. Until a thread must wait, the next is only a call away.
  [[noreturn]] void work() {
    for (;;) {
      Thread& thread = threads_[position.thread.x];
      thread.fiber = running_;
      observe(&block_begun_);
      call_.call(call_.function, arguments_);
      publish(&block_ended_);
      thread.fiber = nullptr;
      --unfinished_;
      (kFindsRaces ? used_ : idle_).push(running_);
      yield();
    }
  }

  int meet_block(bool vote, const Site& site) {
    threads_[position.thread.x].site = site;
    if (arrived_ == 0) barrier_ = site;
    if (!same(site, barrier_)) fail(Mistake::kDivergentBarriers);
    void* token = rounds_.token();
    publish(token);
    votes_ += vote ? 1 : 0;
    if (++arrived_ == size_) {
      tally_ = std::exchange(votes_, 0);
      arrived_ = 0;
      ++rounds_.count;
      wake_block();
    }
    yield();
    observe(token);
    return tally_;
  }

  void meet_warp(unsigned mask, const Site& site) {
    Rounds& rounds = warps_[position.thread.x / kWarp].rounds[std::countr_zero(mask) % kWarp];
    void* token = rounds.token();
    publish(token);
    join<Result::kNone>(mask, 0, 0, site);
    observe(token);
  }

  enum class Result : std::uint8_t { kNone, kVotes, kValue };

  template <Result kResult>
  std::uint64_t join(unsigned mask, std::uint64_t value, int source_lane, const Site& site) {
    const unsigned index = position.thread.x;
    const unsigned own = 1U << (index % kWarp);
    Thread& thread = threads_[index];
    Warp& warp = warps_[index / kWarp];
    thread = {running_, site, mask, source_lane, value};
    if ((mask & own) == 0) fail(Mistake::kNotInMask);
    if (kResult == Result::kValue && (mask >> source_lane & 1) == 0) fail(Mistake::kAbsentSource);
    if (kResult == Result::kVotes) warp.votes = value != 0 ? warp.votes | own : warp.votes & ~own;
    warp.waiting |= own;
    if ((warp.waiting & mask) == mask) wake_lanes<kResult>(index - (index % kWarp), thread);
    yield();
    return thread.taken;
  }

 private:
  enum class Mistake : std::uint8_t { kNone, kDivergentBarriers, kNotInMask, kAbsentSource };

  void run_block(unsigned block) {
    position.block.x = block;
    unfinished_ = size_;
    wake_block();
    publish(&block_begun_);
    yield();
    observe(&block_ended_);
    while (!used_.empty()) idle_.push(used_.pop());
    if (unfinished_ == 0) return;
    const std::string message = concat("in block ", block, ", ", diagnosis());
    abandon_block();
    throw Fault(message);
  }

  void wake_block() {
    const int warps = static_cast<int>(ceil_div(size_, kWarp));
    for (int warp = 0; warp < warps; ++warp) {
      const auto other = random_() % (warp + 1);
      warp_order_[warp] = warp_order_[other];
      warp_order_[other] = warp;
    }
    for (int at = 0; at < warps; ++at) {
      const int twist = static_cast<int>(random_() % kWarp);
      for (const int lane : lane_order_) {
        const int index = (warp_order_[at] * kWarp) + (lane ^ twist);
        if (index < size_) ready_.push(index);
      }
    }
  }

  // Unless one of them waits for something else, which it may yet leave to join this.
  template <Result kResult>
  void wake_lanes(unsigned first, const Thread& last) {
    Thread* lanes = &threads_[first];
    Warp& warp = warps_[first / kWarp];
    const unsigned mask = last.mask;
    for (unsigned rest = mask; rest != 0; rest &= rest - 1) {
      Thread& lane = lanes[std::countr_zero(rest)];
      if (lane.mask != mask || !same(lane.site, last.site)) return;
      lane.taken = kResult == Result::kValue ? lanes[lane.source_lane].given : warp.votes & mask;
    }
    warp.waiting &= ~mask;
    if (kResult == Result::kNone) ++warp.rounds[std::countr_zero(mask)].count;
    const int twist = static_cast<int>(random_() % kWarp);
    for (const int lane : lane_order_) {
      if ((mask >> (lane ^ twist) & 1) != 0) ready_.push(static_cast<int>(first) + (lane ^ twist));
    }
  }

  // To the next thread that can run, or to the host if none can.
  void yield() {
    Fiber* next = &host_;
    if (!ready_.empty()) {
      position.thread.x = ready_.pop();
      next = threads_[position.thread.x].fiber;
      if (next == nullptr) {
        if (idle_.empty()) add_fiber();
        next = idle_.pop();
      }
    }
    if (next != running_) std::exchange(running_, next)->switch_to(*next);
  }

  void add_fiber() {
    idle_.push(fibers_.emplace_back(std::make_unique<Fiber>(emulator::work)).get());
  }

  // Never returns.
  void fail(Mistake mistake) {
    mistake_ = mistake;
    ready_.clear();
    yield();
  }

  [[nodiscard]] std::string diagnosis() const {
    const Thread& last = threads_[position.thread.x];
    const std::string who = concat("thread ", position.thread.x, " at ", place(last.site));
    if (mistake_ == Mistake::kDivergentBarriers) {
      return concat("barriers in divergent branches: ", who, ", and others at ", place(barrier_));
    }
    if (mistake_ == Mistake::kNotInMask) return concat(who, " is not in its own mask");
    if (mistake_ == Mistake::kAbsentSource) return concat(who, " reads a lane outside its mask");
    for (int warp = 0; warp < kMostWarps; ++warp) {
      if (warps_[warp].waiting == 0) continue;
      const int index = (warp * kWarp) + std::countr_zero(warps_[warp].waiting);
      return concat("thread ", index, " at ", place(threads_[index].site),
                    " waits for a lane of its mask that never joins");
    }
    return concat(size_ - unfinished_, " threads returned before the barrier at ", place(barrier_));
  }

  // Kernels own nothing, so their stacks need no unwinding.
  void abandon_block() {
    idle_.clear();
    fibers_.clear();
    for (Thread& thread : threads_) thread.fiber = nullptr;
    for (Warp& warp : warps_) warp.waiting = 0;
    arrived_ = votes_ = 0;
    mistake_ = Mistake::kNone;
  }

  std::minstd_rand random_;
  std::array<int, kWarp> lane_order_{};
  std::array<int, kMostWarps> warp_order_{};

  Fiber host_;
  Fiber* running_ = &host_;
  std::vector<std::unique_ptr<Fiber>> fibers_;
  Stack<Fiber*> idle_;
  Stack<Fiber*> used_;  // Idle from the next block on.

  device::Kernel call_;
  const void* arguments_ = nullptr;
  int size_ = 0;
  int unfinished_ = 0;
  std::array<Thread, kMostThreads> threads_;
  std::array<Warp, kMostWarps> warps_;
  Stack<int> ready_;
  Mistake mistake_ = Mistake::kNone;
  std::uint64_t block_begun_ = 0;
  std::uint64_t block_ended_ = 0;

  Site barrier_;
  Rounds rounds_;
  int arrived_ = 0;
  int votes_ = 0;
  int tally_ = 0;
};

Scheduler scheduler;  // NOLINT(*-throwing-static-initialization)

void work() { scheduler.work(); }

}  // namespace

void seed_order(std::uint64_t seed) { scheduler.seed(seed); }
void run_grid(const device::Launch& launch) { scheduler.run_grid(launch); }
int meet_block(bool vote, Site site) { return scheduler.meet_block(vote, site); }
void meet_warp(unsigned mask, Site site) { scheduler.meet_warp(mask, site); }

unsigned ballot(unsigned mask, bool vote, Site site) {
  return scheduler.join<Scheduler::Result::kVotes>(mask, vote ? 1 : 0, 0, site);
}

std::uint64_t exchange(unsigned mask, std::uint64_t value, int source_lane, Site site) {
  return scheduler.join<Scheduler::Result::kValue>(mask, value, source_lane, site);
}

}  // namespace longgrain::emulator
