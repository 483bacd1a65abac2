#include "longgrain/ot/batch.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <numeric>
#include <thread>

#include "ot/batch_ledger.hpp"
#include "ot/cuda/batch.hpp"

namespace longgrain::ot {
namespace {

// From here up, a problem makes good use of all the threads by itself.
constexpr double kLargeEntries = 0x1p24;

template <class T>
class Batch {
 public:
  Batch(std::span<const BatchItem<T>> items, const Options& options)
      : items_(items), ledger_(std::ssize(items), options) {}

  std::vector<Result> solve_all() {
    // Largest first, so that no thread is left with a long problem at the end.
    std::vector<Index> order(items_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, std::greater{}, [this](Index at) { return entries(at); });
    const auto small =
        std::ranges::find_if(order, [this](Index at) { return entries(at) < kLargeEntries; });
    for (const Index at : std::span(order.begin(), small))
      solve_one(at, ledger_.context().team.size(), true);
    share_out(std::span(small, order.end()));
    return ledger_.take_results();
  }

 private:
  [[nodiscard]] double entries(Index at) const {
    return static_cast<double>(items_[at].cost.rows) * static_cast<double>(items_[at].cost.columns);
  }

  void share_out(std::span<const Index> order) {
    std::atomic<std::size_t> next = 0;
    Team& team = ledger_.context().team;
    team.run(team.parts_for(std::ssize(order), 1), [&](int part) {
      try {
        for (std::size_t turn = next++; turn < order.size(); turn = next++) {
          solve_one(order[turn], 1, part == 0);
        }
        while (part == 0 && !ledger_.is_over()) {
          ledger_.poll();
          std::this_thread::sleep_for(std::chrono::microseconds(20));
        }
      } catch (...) {
        // The first to fail tells the rest to stop, and their Cancelled must not hide its error.
        if (ledger_.abandon()) throw;
      }
    });
  }

  void solve_one(Index at, int threads, bool on_calling_thread) {
    const BatchItem<T>& item = items_[at];
    ledger_.solve(at, ledger_.options_for(item, threads), on_calling_thread,
                  [&](const Options& own) { return solve(item.cost, item.a, item.b, own); });
  }

  std::span<const BatchItem<T>> items_;
  BatchLedger ledger_;
};

template <class T>
std::vector<Result> solve_items(std::span<const BatchItem<T>> items, const Options& options) {
  if (options.device) return cuda::solve_batch(items, options);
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
