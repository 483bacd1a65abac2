#include <algorithm>

#include "base/checks.hpp"
#include "train/traffic.hpp"

namespace longgrain::train {
namespace {

void check(const UnitModel& model) {
  require_count("workers", model.workers);
  require_count("buckets", model.buckets);
  require_nonnegative("update", model.update);
  require_nonnegative("reduce", model.reduce);
  require_nonnegative("gossip", model.gossip);
}

// The longest of the cycles in which one step's events wait for the last step's.
double gossip_step(const Workload& workload, const Cost& cost) {
  const double bucket_update = workload.update_seconds / workload.buckets;
  const double processor = workload.compute_seconds + workload.update_seconds;
  const double one_bucket = bucket_update + (cost.busy / workload.buckets) + cost.latency;
  // From the first bucket's update through the whole exchange, the last bucket's update and the
  // compute. That takes two steps to come round.
  const double through_both =
      (cost.busy + cost.latency + workload.compute_seconds + (2 * bucket_update)) / 2;
  return std::max({processor, cost.busy, one_bucket, through_both});
}

}  // namespace

double all_reduce_time(const UnitModel& model) {
  check(model);
  const double b = model.buckets;
  const double n = model.workers;
  return (b / n) + (b * model.update) +
         std::max((2 * b / n) + model.reduce, (2 / n) + (b * model.reduce));
}

double gossip_time(const UnitModel& model) {
  check(model);
  const double b = model.buckets;
  return std::max((3 * b / model.workers) + (b * model.update), b * model.gossip * model.reduce);
}

Prediction predict_gossip(const Topology& topology, const Workload& workload,
                          const machine::Network& network) {
  const Traffic traffic = gossip_traffic(topology, workload, network);
  std::vector<double> totals(topology.workers());
  for (int step = 0; step < topology.period(); ++step) {
    const Phase& phase = topology.tables().at(step);
    for (int rank = 0; rank < topology.workers(); ++rank) {
      const int party = phase.grouped() ? phase.group_of[rank] : rank;
      totals[rank] += gossip_step(workload, traffic.costs[step][party]);
    }
  }
  const double seconds =
      std::max(std::ranges::max(totals) / topology.period(), traffic.busiest_link);
  const double wait = seconds - workload.compute_seconds - workload.update_seconds;
  return {seconds, std::max(wait, 0.0), traffic.bytes_sent};
}

Prediction predict_all_reduce(const Workload& workload, const machine::Network& network) {
  const AllReduce all_reduce(workload, network);
  const double seconds = all_reduce.step_seconds(workload.compute_seconds);
  const double wait = seconds - workload.compute_seconds - workload.update_seconds;
  return {seconds, std::max(wait, 0.0), all_reduce.bytes_sent};
}

}  // namespace longgrain::train
