// The schedules in which each thread takes the next steps that nobody has taken.
#include <algorithm>
#include <thread>

#include "sgd/scheduler.hpp"

namespace longgrain::sgd {
namespace {

constexpr auto kRelaxed = std::memory_order_relaxed;

// Returns false if it gave up because the epoch is stopping.
template <class Ready>
bool wait_until(const Ready& ready, const std::atomic<bool>& stopping) {
  constexpr Index kSpins = 1000;  // After that the other thread has likely lost its core.
  for (Index spins = 0; !ready(); ++spins) {
    if (stopping.load(kRelaxed)) return false;
    if (spins > kSpins) std::this_thread::yield();
  }
  return true;
}

}  // namespace

void Scheduler::run_freely(const Epoch& epoch) {
  signals_->next_position.store(0);
  signals_->turn.store(0);
  signals_->stopping.store(false);
  context_.team.run(parts(), [&](int part) {
    try {
      if (schedule_ == Schedule::kLockFree) step_lock_free(epoch, part);
      if (schedule_ == Schedule::kLocked) step_locked(epoch, part);
      if (schedule_ == Schedule::kRoundRobin) step_in_turn(epoch, part);
    } catch (...) {
      signals_->stopping.store(true);  // Others may be waiting for this part's locks or turn.
      throw;
    }
  });
}

// Calls block(terms, count) until no terms are left. Part 0 is the thread that may poll.
template <class Block>
void Scheduler::claim_blocks(const Epoch& epoch, int part, const Block& block) {
  Worker& worker = workers_[part];
  while (!signals_->stopping.load(kRelaxed) && (part != 0 || !out_of_time())) {
    const Index first = signals_->next_position.fetch_add(block_, kRelaxed);
    const Range positions{first, std::min(first + block_, epoch.order.size())};
    if (positions.size() <= 0) return;
    read_terms(epoch, positions, worker);
    block(worker.terms.data(), positions.size());
  }
  signals_->next_position.store(epoch.order.size(), kRelaxed);
}

Index Scheduler::steps_of_others(int part) const {
  Index steps = 0;
  for (int other = 0; other < parts(); ++other) {
    if (other != part) steps += workers_[other].steps_taken.load(kRelaxed);
  }
  return steps;
}

void Scheduler::step_lock_free(const Epoch& epoch, int part) {
  Worker& worker = workers_[part];
  // A shared variable is stale by what happens during one step, and a copy during one stint.
  const Index stint = copies_->all() > 0 ? std::min(sharing_.stint, block_) : 1;
  Index taken = 0;
  const auto take_stint = [&](const Index* terms, Index count) {
    if (sharing_.replicas) {
      epoch.steps.take(terms, count, part, copies_->replica(part));
    } else {
      epoch.steps.take(terms, count, part, copies_->shared(part, values_.data()));
    }
    worker.steps_taken.store(worker.steps_taken.load(kRelaxed) + count, kRelaxed);
    taken += count;
    if (const Index due = copies_->due_after(taken); due > 0) copies_->exchange(part, due);
  };

  copies_->start(part);
  claim_blocks(epoch, part, [&](const Index* terms, Index count) {
    const Index before = steps_of_others(part);
    take_stint(terms, std::min(stint, count));
    const Index missed = steps_of_others(part) - before;
    worker.record_staleness(static_cast<double>(missed), missed);
    for (Index at = stint; at < count; at += stint) {
      take_stint(terms + at, std::min(stint, count - at));
    }
  });
  copies_->exchange(part, copies_->all());
}

void Scheduler::step_locked(const Epoch& epoch, int part) {
  std::vector<Index>& locked = workers_[part].locked;
  const auto acquire = [&](Index variable) {
    std::atomic<bool>& lock = locks_[variable];
    return wait_until(
        [&] { return !lock.load(kRelaxed) && !lock.exchange(true, std::memory_order_acquire); },
        signals_->stopping);
  };
  claim_blocks(epoch, part, [&](const Index* terms, Index count) {
    for (Index at = 0; at < count; ++at) {
      locked.clear();
      epoch.steps.variables(terms[at], part, locked);
      // All take their locks in one order, so no two wait for each other.
      if (!std::ranges::is_sorted(locked)) std::ranges::sort(locked);
      if (!std::ranges::all_of(locked, acquire)) return;
      epoch.steps.take(terms + at, 1, part, OwnView{values_.data()});
      for (const Index variable : locked) locks_[variable].store(false, std::memory_order_release);
    }
  });
}

void Scheduler::step_in_turn(const Epoch& epoch, int part) {
  Worker& worker = workers_[part];
  const DeferredView view = copies_->deferred(part, values_.data(), worker.changes);
  for (Index taken = 0; part != 0 || taken % block_ != 0 || !out_of_time(); ++taken) {
    const Index position = signals_->next_position.fetch_add(1, kRelaxed);
    if (position >= epoch.order.size()) return;
    const Index missed = position - signals_->turn.load(kRelaxed);
    worker.record_staleness(static_cast<double>(missed), missed);
    read_terms(epoch, {position, position + 1}, worker);
    worker.changes.clear();
    epoch.steps.take(worker.terms.data(), 1, part, view);
    const auto my_turn = [&] { return signals_->turn.load(std::memory_order_acquire) == position; };
    if (!wait_until(my_turn, signals_->stopping)) return;
    for (const Change& change : worker.changes) SharedView::add(change.number, change.amount);
    signals_->turn.store(position + 1, std::memory_order_release);
  }
  signals_->next_position.store(epoch.order.size(), kRelaxed);
}

}  // namespace longgrain::sgd
