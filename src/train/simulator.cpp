// Every event waits only for events of its own step or the last, so the simulation needs no queue:
// it works out all their times step by step.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/checks.hpp"
#include "base/monitor.hpp"
#include "base/scramble.hpp"
#include "train/traffic.hpp"

namespace longgrain::train {
namespace {

using Times = std::vector<double>;

double mean(const Times& times) {
  return std::accumulate(times.begin(), times.end(), 0.0) / static_cast<double>(times.size());
}

// A draw depends only on the seed, the step and the rank, so all topologies meet the same
// stragglers.
class ComputeTimes {
 public:
  ComputeTimes(const Workload& workload, const SimulationOptions& options, int ranks)
      : base_(workload.compute_seconds), options_(&options), times_(ranks) {
    std::visit([&](const auto& stragglers) { check(stragglers); }, options.stragglers);
  }

  Times& of_step(Index step) {
    const std::uint64_t key = scramble(scramble(options_->seed) + step);
    const auto fill = [&](const auto& stragglers) {
      for (Index rank = 0; rank < std::ssize(times_); ++rank) {
        times_[rank] = draw(stragglers, rank, scrambled_fraction(key + rank));
      }
    };
    std::visit(fill, options_->stragglers);
    return times_;
  }

 private:
  static void check(NoStragglers /*none*/) {}
  static void check(ExponentialDelay delay) {
    require_nonnegative("the delay's mean_seconds", delay.mean_seconds);
  }
  static void check(OccasionalDelay delay) {
    require_fraction("the delay's probability", delay.probability);
    require_nonnegative("the delay's seconds", delay.seconds);
  }
  void check(const MeasuredTimes& measured) const {
    if (measured.seconds.size() != 1 && measured.seconds.size() != times_.size()) {
      reject("there are ", measured.seconds.size(), " lists of measured times, but there must be ",
             "one, or one for each of the ", times_.size(), " ranks");
    }
    for (const Times& samples : measured.seconds) {
      require_count("the length of a list of measured times", std::ssize(samples));
      for (const double sample : samples) require_nonnegative("a measured time", sample);
    }
  }

  [[nodiscard]] double draw(NoStragglers /*none*/, Index /*rank*/, double /*uniform*/) const {
    return base_;
  }
  [[nodiscard]] double draw(ExponentialDelay delay, Index /*rank*/, double uniform) const {
    return base_ - (delay.mean_seconds * std::log(1 - uniform));
  }
  [[nodiscard]] double draw(OccasionalDelay delay, Index /*rank*/, double uniform) const {
    return uniform < delay.probability ? base_ + delay.seconds : base_;
  }
  static double draw(const MeasuredTimes& measured, Index rank, double uniform) {
    const Times& samples = measured.seconds[measured.seconds.size() == 1 ? 0 : rank];
    return samples[static_cast<Index>(uniform * static_cast<double>(samples.size()))];
  }

  double base_;
  const SimulationOptions* options_;
  Times times_;
};

Index steps_for(const SimulationOptions& options, int ranks) {
  const int steps = options.steps.value_or(std::clamp((1 << 18) / ranks, 128, 4096));
  require_count("steps", steps);
  return steps;
}

// The state of a run of gossip between two steps.
class GossipRun {
 public:
  GossipRun(const Workload& workload, int ranks)
      : buckets_(std::min(workload.buckets, kMostBuckets)),
        bucket_update_(workload.update_seconds / buckets_),
        clock_(ranks),
        ready_(ranks),
        link_free_(ranks),
        arrival_(buckets_, Times(ranks)) {}

  void step(const Times& compute, const Phase& phase, const std::vector<Cost>& costs) {
    const Index ranks = std::ssize(clock_);
    for (Index rank = 0; rank < ranks; ++rank) clock_[rank] += compute[rank];
    for (Times& arrival : arrival_) {
      for (Index rank = 0; rank < ranks; ++rank) {
        clock_[rank] = std::max(clock_[rank], arrival[rank]) + bucket_update_;
        ready_[rank] = std::max(clock_[rank], link_free_[rank]);
      }
      send_bucket(phase, costs, arrival);
    }
  }

  [[nodiscard]] double mean_clock() const { return mean(clock_); }

 private:
  static constexpr int kMostBuckets = 16;  // More are merged: they overlap little better.

  // A bucket leaves when it is ready at both ends, and their previous buckets have left.
  void send_bucket(const Phase& phase, const std::vector<Cost>& costs, Times& arrival) {
    const double share = 1.0 / buckets_;
    for (int party = 0; party < std::ssize(costs); ++party) {
      const auto own = phase.grouped() ? phase.groups[party] : std::span<const int>(&party, 1);
      double start = last_ready(own);
      if (!phase.grouped()) {
        start =
            std::max({start, last_ready(phase.sources[party]), last_ready(phase.targets[party])});
      }
      const double end = start + (share * costs[party].busy);
      for (const int rank : own) {
        link_free_[rank] = end;
        arrival[rank] = end + costs[party].latency;
      }
    }
  }

  [[nodiscard]] double last_ready(std::span<const int> ranks) const {
    double last = 0;
    for (const int rank : ranks) last = std::max(last, ready_[rank]);
    return last;
  }

  int buckets_;
  double bucket_update_;
  Times clock_, ready_, link_free_;
  std::vector<Times> arrival_;  // By bucket.
};

}  // namespace

Prediction simulate_gossip(const Topology& topology, const Workload& workload,
                           const machine::Network& network, const SimulationOptions& options) {
  const Traffic traffic = gossip_traffic(topology, workload, network);
  ComputeTimes compute(workload, options, network.ranks());
  Monitor monitor(options.controls);
  // Whole periods, and an even number of them, since waits can alternate from one to the next.
  const Index cycle = Index{2} * topology.period();
  const Index steps = cycle * ceil_div(steps_for(options, network.ranks()), cycle);
  const Index warm_up = std::max(cycle, steps / 4);

  GossipRun run(workload, network.ranks());
  double start = 0;
  double computing = 0;
  for (Index step = 0; step < warm_up + steps; ++step) {
    monitor.poll();
    if (step == warm_up) start = run.mean_clock();
    const Times& times = compute.of_step(step);
    if (step >= warm_up) computing += mean(times) / static_cast<double>(steps);
    run.step(times, topology.tables().at(step), traffic.costs[step % topology.period()]);
  }
  // Ranks that drift apart share a link with flows of other steps, which the costs leave out.
  const double seconds =
      std::max((run.mean_clock() - start) / static_cast<double>(steps), traffic.busiest_link);
  return {seconds, std::max(seconds - computing - workload.update_seconds, 0.0),
          traffic.bytes_sent};
}

Prediction simulate_all_reduce(const Workload& workload, const machine::Network& network,
                               const SimulationOptions& options, int backups) {
  const AllReduce all_reduce(workload, network);
  if (backups < 0 || backups >= network.ranks()) {
    reject("backups is ", backups, ", but must be from 0 to ", network.ranks() - 1);
  }
  ComputeTimes compute(workload, options, network.ranks());
  Monitor monitor(options.controls);
  const Index steps = steps_for(options, network.ranks());
  double seconds = 0;
  double waiting = 0;
  for (Index step = 0; step < steps; ++step) {
    monitor.poll();
    Times& times = compute.of_step(step);
    const auto last = times.end() - 1 - backups;
    std::ranges::nth_element(times, last);
    std::fill(last + 1, times.end(), *last);  // The slower ones give up here.
    const double length = all_reduce.step_seconds(*last);
    seconds += length;
    waiting += std::max(length - mean(times) - workload.update_seconds, 0.0);
  }
  const auto count = static_cast<double>(steps);
  return {seconds / count, waiting / count, all_reduce.bytes_sent};
}

}  // namespace longgrain::train
