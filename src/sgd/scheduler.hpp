// Runs epochs of any method's steps under any schedule.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "base/context.hpp"
#include "sgd/copies.hpp"
#include "sgd/sharing.hpp"
#include "sgd/shuffle.hpp"
#include "sgd/steps.hpp"

namespace longgrain::sgd {

class Scheduler {
 public:
  // `values` holds the variables' blocks. Between epochs it is up to date, and free to change.
  Scheduler(Workload workload, std::span<double> values, Schedule schedule, Context& context);

  // A step on each term, or on each of a list, in an order that `key` fixes. It ends early if time
  // runs out.
  void run(Steps& steps, std::uint64_t key);
  void run(Steps& steps, std::uint64_t key, std::span<const Index> terms);

  // For a method that sees threads undo each other's work: exchanges sooner, or on fewer threads.
  void slow_down();

  [[nodiscard]] int parts() const { return sharing_.parts; }
  [[nodiscard]] bool may_lose_changes() const {
    return schedule_ == Schedule::kLockFree && parts() > 1 && !sharing_.replicas;
  }
  [[nodiscard]] Staleness staleness() const;

 private:
  struct Epoch {
    Steps& steps;
    Shuffle order;
    const Index* listed;  // Null for all terms.
  };

  template <class T>
  struct alignas(128) OnOwnLine : std::atomic<T> {};

  // What the parts of an epoch tell each other.
  struct Signals {
    OnOwnLine<Index> next_position;
    OnOwnLine<Index> turn;
    OnOwnLine<bool> stopping;
  };

  struct Worker {
    OnOwnLine<Index> steps_taken;
    std::vector<Index> terms;  // Those to step on next, and the lookahead.
    std::vector<Index> locked;
    std::vector<Change> changes;
    double staleness_sum = 0;
    Index staleness_samples = 0;
    Index most_stale = 0;

    void record_staleness(double mean, Index most);
  };

  void plan();
  void run(const Epoch& epoch);
  static void read_terms(const Epoch& epoch, Range positions, Worker& worker);
  [[nodiscard]] bool out_of_time();

  // In scheduler_async.cpp: each part takes steps until none is left.
  void run_freely(const Epoch& epoch);
  template <class Block>
  void claim_blocks(const Epoch& epoch, int part, const Block& block);
  void step_lock_free(const Epoch& epoch, int part);
  void step_locked(const Epoch& epoch, int part);
  void step_in_turn(const Epoch& epoch, int part);
  [[nodiscard]] Index steps_of_others(int part) const;

  // In scheduler_rounds.cpp: all parts take their steps, and then all changes are made.
  void run_in_rounds(const Epoch& epoch);
  void make_changes(int part);

  Workload workload_;
  std::span<double> values_;
  Schedule schedule_;
  Context& context_;
  double caution_ = 1;
  Index block_;  // How many steps a part takes on at once.
  Sharing sharing_;
  std::unique_ptr<Copies> copies_;
  std::deque<Worker> workers_;
  std::vector<std::atomic<bool>> locks_;
  std::unique_ptr<Signals> signals_ = std::make_unique<Signals>();
};

}  // namespace longgrain::sgd
