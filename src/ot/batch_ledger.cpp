#include "ot/batch_ledger.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"

namespace longgrain::ot {

BatchLedger::BatchLedger(Index size, const Options& options)
    : options_(&options), context_(options), results_(size), failures_(size), first_failure_(size) {
  if (options.warm_start != nullptr) reject("warm_start is set, but a batch cannot take one");
  context_.monitor.enter_stage("batch");
  poll();
}

Options BatchLedger::shared_options(int threads) const {
  Options options = *options_;
  static_cast<Controls&>(options) = {
      .threads = threads, .tol = options_->tol, .max_iter = options_->max_iter};
  if (options_->time_limit) {
    options.time_limit = std::max(0.0, *options_->time_limit - context_.monitor.seconds());
  }
  return options;
}

void BatchLedger::solve(Index at, Options options, bool on_calling_thread, const Solve& solve) {
  options.cancelled = [this, on_calling_thread] {
    if (on_calling_thread) poll();
    return abandoned_.load();
  };
  try {
    if (at < first_failure_) results_[at] = solve(options);
  } catch (const std::invalid_argument&) {
    if (on_calling_thread && callback_threw_) throw;
    failures_[at] = std::current_exception();
    for (Index first = first_failure_; at < first;) first_failure_.compare_exchange_weak(first, at);
  }
  ++finished_;
}

void BatchLedger::record(Index at, Result result) {
  results_[at] = std::move(result);
  ++finished_;
}

void BatchLedger::poll() {
  context_.monitor.count(finished_ - context_.monitor.iterations());
  try {
    context_.monitor.poll();
  } catch (...) {
    callback_threw_ = true;
    throw;
  }
}

std::vector<Result> BatchLedger::take_results() {
  const Index first = first_failure_;
  if (first == std::ssize(results_)) return std::move(results_);
  try {
    std::rethrow_exception(failures_[first]);
  } catch (const Infeasible& error) {
    throw Infeasible(concat("problem ", first, ": ", error.what()), error.rows(), error.columns());
  } catch (const std::invalid_argument& error) {
    reject("problem ", first, ": ", error.what());
  }
}

}  // namespace longgrain::ot
