#include "longgrain/plan/multiply.hpp"

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "plan/resources.hpp"

namespace longgrain::plan {
namespace {

// The seconds of each choice of the plan, in the plan's order, on another machine.
std::vector<double> seconds_on(const machine::Profile& profile, const spmm::Workload& workload,
                               const MultiplyPlan& plan) {
  const std::vector<spmm::Prediction> all =
      spmm::predict(workload, profile.network.ranks(), spmm::machine_from(profile));
  const auto key = [](const spmm::Prediction& one) {
    return std::pair(one.algorithm, one.replication);
  };
  std::vector<double> seconds;
  seconds.reserve(all.size());
  for (const MultiplyChoice& choice : plan.choices) {
    seconds.push_back(std::ranges::find(all, key(choice.prediction), key)->seconds);
  }
  return seconds;
}

// The time is a sum, so its largest term is the one that a nudge adds most to.
void find_bottlenecks(const machine::Profile& profile, const spmm::Workload& workload,
                      MultiplyPlan& plan) {
  std::vector<double> longest(plan.choices.size());
  for (const Bottleneck resource : kResources) {
    const std::vector<double> seconds =
        seconds_on(slowed(profile, resource, kNudge), workload, plan);
    for (std::size_t at = 0; at < seconds.size(); ++at) {
      if (seconds[at] <= longest[at]) continue;
      longest[at] = seconds[at];
      plan.choices[at].bottleneck = resource;
    }
  }
}

// What one rank holds of the caller's arrays.
double own_bytes(const spmm::Workload& workload, int ranks) {
  const auto rows = static_cast<double>(workload.rows);
  const auto depth = static_cast<double>(workload.depth);
  const double a = workload.nonzeros
                       ? static_cast<double>(*workload.nonzeros) * (workload.value_bytes + 4)
                       : rows * depth * workload.value_bytes;
  const double b_and_c =
      (depth + rows) * static_cast<double>(workload.columns) * workload.value_bytes;
  return (a + b_and_c) / (workload.layout == spmm::Layout::kWhole ? 1 : ranks);
}

}  // namespace

MultiplyPlan multiply(const spmm::Workload& workload, const machine::Profile& profile,
                      const MultiplyOptions& options) {
  require_positive("memory_limit", options.memory_limit);
  require_positive("node_price", options.node_price);
  if (std::isinf(profile.host.flop_rate) && std::isinf(profile.host.memory_bandwidth)) {
    reject("the profile has neither a flop_rate nor a memory_bandwidth, but a product needs one");
  }
  const int ranks = profile.network.ranks();
  const int nodes = count_nodes(profile.network);
  MultiplyPlan plan;
  for (const spmm::Prediction& one : spmm::predict(workload, ranks, spmm::machine_from(profile))) {
    plan.choices.push_back({one});
  }
  plan.memory_limit = options.memory_limit.value_or(
      std::max(profile.host.memory_bytes - own_bytes(workload, ranks), 0.0));
  find_bottlenecks(profile, workload, plan);

  const machine::Profile free_links{profile.host, {profile.network.places}};
  const std::vector<double> local = seconds_on(free_links, workload, plan);
  for (int at = 0; at < std::ssize(local); ++at) {
    MultiplyChoice& choice = plan.choices[at];
    const double seconds = choice.prediction.seconds;
    choice.communication_seconds = seconds - local[at];
    choice.fits = choice.prediction.memory <= plan.memory_limit;
    if (choice.fits && !plan.recommended) plan.recommended = at;
    if (options.node_price && seconds > 0) {
      choice.products_per_dollar = per_dollar(1 / seconds, nodes * *options.node_price);
    }
  }
  return plan;
}

}  // namespace longgrain::plan
