#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <vector>

#include "base/context.hpp"
#include "longgrain/ot/solve.hpp"

namespace longgrain::ot {

// The results, errors, budget and progress of a batch, wherever its problems are solved. Threads
// may work on different problems at once. An iteration of its context is a finished problem.
class BatchLedger {
 public:
  using Solve = std::function<Result(const Options&)>;

  // `options` must outlive this.
  BatchLedger(Index size, const Options& options);

  [[nodiscard]] Context& context() { return context_; }

  // What a problem is to be solved with, if it starts now. `Item` is like a BatchItem.
  template <class Item>
  [[nodiscard]] Options options_for(const Item& item, int threads) const {
    Options options = shared_options(threads);
    options.reg.insert(options.reg.end(), item.reg.begin(), item.reg.end());
    options.weight_precision = item.weight_precision.value_or(options.weight_precision);
    return options;
  }

  // Bad input is recorded. Problems before it still run, so the error does not depend on timing.
  void solve(Index at, Options options, bool on_calling_thread, const Solve& solve);
  void record(Index at, Result result);

  // For the calling thread only.
  void poll();

  // Cancels the problems that are running. Returns whether it was the first to.
  bool abandon() { return !abandoned_.exchange(true); }
  [[nodiscard]] bool is_over() const { return finished_ == std::ssize(results_) || abandoned_; }

  // Throws the error of the first problem to have one.
  [[nodiscard]] std::vector<Result> take_results();

 private:
  [[nodiscard]] Options shared_options(int threads) const;

  const Options* options_;
  Context context_;
  std::vector<Result> results_;
  std::vector<std::exception_ptr> failures_;
  std::atomic<Index> first_failure_;
  std::atomic<Index> finished_ = 0;
  std::atomic<bool> abandoned_ = false;
  bool callback_threw_ = false;
};

}  // namespace longgrain::ot
