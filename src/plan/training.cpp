#include "longgrain/plan/training.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/checks.hpp"
#include "base/monitor.hpp"
#include "plan/diagnosis.hpp"
#include "plan/hub.hpp"
#include "plan/resources.hpp"

namespace longgrain::plan {
namespace {

constexpr int kGossipBuckets = 16;  // What lg.train.Gossip aims at.
// Beyond this, it takes 70 steps or more to halve the workers' distance from their mean.
constexpr double kSlowestMixing = 0.99;

void check(const TrainingJob& job, const TrainingOptions& options, int workers) {
  if (workers < 2 || workers > train::Topology::kMaxWorkers) {
    reject("the profile has ", workers, workers == 1 ? " rank" : " ranks",
           ", but a plan for training needs from 2 to ", train::Topology::kMaxWorkers);
  }
  require_positive("model_bytes", job.model_bytes);
  if (job.model_bytes > 0x1p60)
    reject("model_bytes is ", job.model_bytes, ", but must be at most 2^60");
  require_positive("compute_seconds", job.compute_seconds);
  require_count("tensors", job.tensors);
  require_positive("bucket_bytes", options.bucket_bytes);
  require_positive("node_price", options.node_price);
  require_positive("server_price", options.server_price);
  require_fraction("slack", options.slack);
  if (options.server_price && !options.node_price) reject("server_price needs a node_price too");
  require_nonnegative("servers", options.servers.value_or(0));
  if (const int backups = options.backups.value_or(0); backups < 0 || backups >= workers) {
    reject("backups is ", backups, ", but must be from 0 to ", workers - 1);
  }
}

train::Workload workload_of(const TrainingJob& job, const TrainingOptions& options) {
  // lg.train.Gossip leaves only exact sums to a ring.
  const auto reduction = options.bfloat16 ? train::Reduction::kParts : train::Reduction::kRing;
  const double buckets = std::ceil(job.model_bytes / options.bucket_bytes);
  return {.model_bytes = job.model_bytes / (options.bfloat16 ? 2 : 1),
          .compute_seconds = job.compute_seconds,
          .update_seconds = job.update_seconds,
          .buckets = kGossipBuckets,
          .of_groups = reduction,
          .of_everyone = reduction,
          .backward_share = job.backward_share,
          .all_reduce_buckets = static_cast<int>(std::clamp<double>(buckets, 1, job.tensors))};
}

// Many ranks need few steps, since each step draws from all of them.
train::SimulationOptions simulation_of(const TrainingJob& job, const TrainingOptions& options,
                                       int workers) {
  constexpr int kFewWorkers = 8192;
  return {.stragglers = job.stragglers,
          .steps = workers <= kFewWorkers ? std::nullopt : std::optional(32),
          .controls = options.controls};
}

// 1, 2, 3, 4, 6, 9, ... up to `most`, or doubling if that is many.
std::vector<int> ladder(int most) {
  std::vector<int> rungs;
  for (int rung = 1; rung <= most; rung += std::max(most > 256 ? rung : rung / 2, 1)) {
    rungs.push_back(rung);
  }
  return rungs;
}

class Planner {
 public:
  Planner(const TrainingJob& job, const machine::Profile& profile, const TrainingOptions& options)
      : job_(&job),
        profile_(&profile),
        options_(&options),
        workers_(profile.network.ranks()),
        nodes_(count_nodes(profile.network)),
        has_stragglers_(!std::holds_alternative<train::NoStragglers>(job.stragglers)),
        workload_(workload_of(job, options)),
        simulation_(simulation_of(job, options, workers_)),
        diagnosis_(profile, options.slack),
        monitor_(options.controls) {}

  TrainingPlan run() {
    plan_.bandwidth = diagnosis_.bandwidth();
    add_all_reduce();
    add_hub();
    std::vector<int> eligible;
    for (int at = 0; at < std::ssize(plan_.choices); ++at) {
      if (plan_.choices[at].caveat.empty()) eligible.push_back(at);
    }
    plan_.recommended_exact = first_near_the_best(eligible);
    eligible.push_back(add_gossip());
    plan_.recommended = first_near_the_best(eligible);
    return std::move(plan_);
  }

 private:
  using StepWithout = std::function<double(int backups)>;

  void add_all_reduce() {
    const TrainingChoice steady = examine(Method::kAllReduce, [&](const machine::Profile& other) {
      return predict_all_reduce(workload_, other.network).step_seconds;
    });
    const StepWithout step = [&](int backups) {
      return simulate_all_reduce(workload_, profile_->network, simulation_, backups).step_seconds;
    };
    add(steady, step(0));
    if (add_with_backups(steady, step)) plan_.choices.back().caveat = "DDP has no backup workers";
  }

  void add_hub() {
    const int room = most_hub_members() - workers_;
    if (room < 0) {
      plan_.notes.push_back(most_hub_members() == 0
                                ? "the hub is left out, since this build has none"
                                : concat("the hub is left out, since it takes at most ",
                                         most_hub_members(), " workers and servers"));
      return;
    }
    if (options_->servers.value_or(0) > room) {
      reject("servers is ", options_->servers.value_or(0), ", but beside ", workers_,
             " workers the hub takes at most ", room);
    }
    add_hub_with(0);
    // Beyond this many, even replicas leave a server's link no busier than a worker's.
    const int most = std::min(room, 2 * (workers_ + 1));
    if (most > 0 && std::isfinite(profile_->network.between_nodes.bandwidth)) {
      plan_.hiding_servers = fewest_servers(most, (1 + options_->slack) * hub_compute_seconds());
      const int servers = options_->servers ? *options_->servers : best_servers(most);
      if (servers > 0) add_hub_with(servers);
    } else if (most > 0) {
      plan_.notes.emplace_back("dedicated servers are left out, for want of a link between nodes");
    }
  }

  void add_hub_with(int servers) {
    TrainingChoice steady = examine(Method::kHub, [&](const machine::Profile& other) {
      return hub_step_seconds(*job_, *options_, servers, other);
    });
    steady.servers = servers;
    const StepWithout step = [&](int backups) { return hub_step(servers, awaited(backups)); };
    add(steady, step(0));
    if (add_with_backups(steady, step) && options_->sum_only) {
      plan_.choices.back().caveat = "Hub has no backup workers where it only sums";
    }
  }

  // Returns the one that mixes best, of those that are nearly the fastest.
  int add_gossip() {
    std::vector<int> usable;
    for (const train::Candidate& candidate :
         choose_topology(workload_, profile_->network, simulation_, options_->slack).candidates) {
      const train::Topology topology = topology_on(candidate.kind, profile_->network);
      TrainingChoice choice = examine(Method::kGossip, [&](const machine::Profile& other) {
        return predict_gossip(topology, workload_, other.network).step_seconds;
      });
      choice.topology = candidate.kind;
      choice.spread = candidate.spread;
      if (candidate.kind == train::TopologyKind::kRing && topology.mixing_rate() > kSlowestMixing) {
        choice.caveat = "it mixes too slowly on so many workers";
      } else {
        usable.push_back(static_cast<int>(plan_.choices.size()));
      }
      add(choice, candidate.prediction.step_seconds);
    }
    std::ranges::sort(usable, {}, [&](int at) {
      return std::pair(std::round(1e9 * plan_.choices[at].spread), at);  // Equal but for rounding.
    });
    return first_near_the_best(usable);
  }

  TrainingChoice examine(Method method, const StepOn& step_on) {
    const StepOn watched = [&](const machine::Profile& other) {
      monitor_.poll();
      return step_on(other);
    };
    TrainingChoice choice = diagnosis_.examine(
        watched, method == Method::kHub ? hub_compute_seconds()
                                        : job_->compute_seconds + job_->update_seconds);
    choice.method = method;
    return choice;
  }

  void add(const TrainingChoice& steady, double step_seconds) {
    TrainingChoice choice = diagnosis_.observed(steady, step_seconds, has_stragglers_);
    choice.batches_per_second = (workers_ - choice.backups) / step_seconds;
    if (options_->node_price) {
      choice.batches_per_dollar = per_dollar(choice.batches_per_second, price(choice.servers));
    }
    plan_.choices.push_back(std::move(choice));
  }

  // A backup's batch is lost, so the best count gives the most batches, not the shortest step.
  bool add_with_backups(TrainingChoice steady, const StepWithout& step) {
    steady.backups = options_->backups.value_or(0);
    if (!options_->backups && has_stragglers_) {
      double best = workers_ / step(0);
      for (const int backups : ladder(workers_ / 2)) {
        const double batches = (workers_ - backups) / step(backups);
        if (batches > best) steady.backups = backups;
        best = std::max(best, batches);
      }
    }
    if (steady.backups > 0) add(steady, step(steady.backups));
    return steady.backups > 0;
  }

  // The mean compute time of the last worker that a step waits for.
  double awaited(int backups) {
    if (!has_stragglers_) return job_->compute_seconds;
    const auto [known, is_new] = awaited_.try_emplace(backups);
    if (is_new) {
      known->second = train::simulate_all_reduce({.compute_seconds = job_->compute_seconds},
                                                 {profile_->network.places}, simulation_, backups)
                          .step_seconds;
    }
    return known->second;
  }

  [[nodiscard]] double hub_compute_seconds() const {
    return job_->compute_seconds + (options_->sum_only ? job_->update_seconds : 0);
  }

  double hub_step(int servers, double compute_seconds) {
    monitor_.poll();
    TrainingJob job = *job_;
    job.compute_seconds = compute_seconds;
    return hub_step_seconds(job, *options_, servers, *profile_);
  }

  // With which a steady step takes no longer than this.
  std::optional<int> fewest_servers(int most, double seconds) {
    const auto too_few = [&](int servers) {
      return hub_step(servers, job_->compute_seconds) > seconds;
    };
    if (too_few(most)) return std::nullopt;
    int low = 0;
    while (most - low > 1) {
      const int middle = (low + most) / 2;
      (too_few(middle) ? low : most) = middle;
    }
    return most;
  }

  // For speed, the fewest that come near the shortest step. With prices, the cheapest step.
  int best_servers(int most) {
    const double shortest = std::max(hub_step(most, job_->compute_seconds), hub_compute_seconds());
    const int enough = fewest_servers(most, (1 + options_->slack) * shortest).value_or(most);
    if (!options_->node_price) return enough;
    std::map<double, int> by_cost;
    const auto consider = [&](int servers) {
      by_cost.try_emplace(hub_step(servers, awaited(0)) * price(servers), servers);
    };
    std::ranges::for_each(ladder(enough - 1), consider);
    consider(enough);
    return by_cost.begin()->second;
  }

  [[nodiscard]] double price(int servers) const {
    const double node = options_->node_price.value_or(0);
    return (nodes_ * node) + (servers * options_->server_price.value_or(node));
  }

  [[nodiscard]] int first_near_the_best(const std::vector<int>& places) const {
    const auto merit = [&](int at) {
      return plan_.choices[at].batches_per_dollar.value_or(plan_.choices[at].batches_per_second);
    };
    const double least = merit(std::ranges::max(places, {}, merit)) / (1 + options_->slack + 1e-9);
    return *std::ranges::find_if_not(places, [&](int at) { return merit(at) < least; });
  }

  const TrainingJob* job_;
  const machine::Profile* profile_;
  const TrainingOptions* options_;
  int workers_;
  int nodes_;
  bool has_stragglers_;
  train::Workload workload_;
  train::SimulationOptions simulation_;
  Diagnosis diagnosis_;
  Monitor monitor_;
  std::map<int, double> awaited_;  // By backups.
  TrainingPlan plan_;
};

}  // namespace

std::string_view to_string(Method method) {
  return std::array{"all-reduce", "hub", "gossip"}.at(static_cast<std::size_t>(method));
}

TrainingPlan training(const TrainingJob& job, const machine::Profile& profile,
                      const TrainingOptions& options) {
  check(job, options, profile.network.ranks());
  return Planner(job, profile, options).run();
}

}  // namespace longgrain::plan
