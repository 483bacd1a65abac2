#include "longgrain/ot/batch.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <exception>
#include <numeric>
#include <thread>

#include "base/context.hpp"
#include "base/text.hpp"

namespace longgrain::ot {
namespace {

// From here up, a problem makes good use of all the threads by itself.
constexpr double kLargeEntries = 0x1p24;

[[noreturn]] void rethrow_for(Index position, const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const Infeasible& error) {
    throw Infeasible(concat("problem ", position, ": ", error.what()), error.rows(),
                     error.columns());
  } catch (const std::invalid_argument& error) {
    reject("problem ", position, ": ", error.what());
  }
}

template <class T>
class Batch {
 public:
  Batch(std::span<const BatchItem<T>> items, const Options& options)
      : items_(items),
        options_(&options),
        context_(options),
        results_(items.size()),
        failures_(items.size()),
        first_failure_(std::ssize(items)) {}

  std::vector<Result> solve_all() {
    // Largest first, so that no thread is left with a long problem at the end.
    std::vector<Index> order(items_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, std::greater{}, [this](Index at) { return entries(at); });
    const auto small =
        std::ranges::find_if(order, [this](Index at) { return entries(at) < kLargeEntries; });
    context_.monitor.enter_stage("batch");
    poll();
    for (const Index at : std::span(order.begin(), small))
      solve_one(at, context_.team.size(), true);
    share_out(std::span(small, order.end()));
    if (first_failure_ < std::ssize(items_)) rethrow_for(first_failure_, failures_[first_failure_]);
    return std::move(results_);
  }

 private:
  [[nodiscard]] double entries(Index at) const {
    return static_cast<double>(items_[at].cost.rows) * static_cast<double>(items_[at].cost.columns);
  }

  void share_out(std::span<const Index> order) {
    std::atomic<std::size_t> next = 0;
    context_.team.run(context_.team.parts_for(std::ssize(order), 1), [&](int part) {
      try {
        for (std::size_t turn = next++; turn < order.size(); turn = next++) {
          solve_one(order[turn], 1, part == 0);
        }
        while (part == 0 && finished_ < std::ssize(items_) && !abandoned_) {
          poll();
          std::this_thread::sleep_for(std::chrono::microseconds(20));
        }
      } catch (...) {
        // The first to fail tells the rest to stop, and their Cancelled must not hide its error.
        if (!abandoned_.exchange(true)) throw;
      }
    });
  }

  void poll() {
    context_.monitor.count(finished_ - context_.monitor.iterations());
    try {
      context_.monitor.poll();
    } catch (...) {
      callback_threw_ = true;
      throw;
    }
  }

  // Bad input is recorded. Problems before it still run, so the error does not depend on timing.
  void solve_one(Index at, int threads, bool on_calling_thread) {
    Options options = *options_;
    static_cast<Controls&>(options) = {
        .threads = threads, .tol = options_->tol, .max_iter = options_->max_iter};
    options.reg.insert(options.reg.end(), items_[at].reg.begin(), items_[at].reg.end());
    options.weight_precision = items_[at].weight_precision.value_or(options.weight_precision);
    if (options_->time_limit) {
      options.time_limit = std::max(0.0, *options_->time_limit - context_.monitor.seconds());
    }
    options.cancelled = [this, on_calling_thread] {
      if (on_calling_thread) poll();
      return abandoned_.load();
    };
    try {
      if (at < first_failure_)
        results_[at] = solve(items_[at].cost, items_[at].a, items_[at].b, options);
    } catch (const std::invalid_argument&) {
      if (on_calling_thread && callback_threw_) throw;
      failures_[at] = std::current_exception();
      for (Index first = first_failure_; at < first;)
        first_failure_.compare_exchange_weak(first, at);
    }
    ++finished_;
  }

  std::span<const BatchItem<T>> items_;
  const Options* options_;
  Context context_;
  std::vector<Result> results_;
  std::vector<std::exception_ptr> failures_;
  std::atomic<Index> first_failure_;
  std::atomic<Index> finished_ = 0;
  std::atomic<bool> abandoned_ = false;
  bool callback_threw_ = false;
};

template <class T>
std::vector<Result> solve_items(std::span<const BatchItem<T>> items, const Options& options) {
  if (options.warm_start != nullptr) reject("warm_start is set, but a batch cannot take one");
  return Batch<T>(items, options).solve_all();
}

}  // namespace

std::vector<Result> solve_batch(std::span<const BatchItem<double>> items, const Options& options) {
  return solve_items(items, options);
}

std::vector<Result> solve_batch(std::span<const BatchItem<float>> items, const Options& options) {
  return solve_items(items, options);
}

}  // namespace longgrain::ot
