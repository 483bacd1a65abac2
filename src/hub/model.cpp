// Chunks are dealt by the real layout, and each is followed to its owner and back. All of them are
// taken to travel at once, so an exchange ends when its most loaded link does.
#include "longgrain/hub/model.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>
#include <string>

#include "base/checks.hpp"
#include "hub/layout.hpp"
#include "longgrain/train/model.hpp"
#include "train/loads.hpp"

namespace longgrain::hub {
namespace {

// Past this many, further chunks fall as those before them did. It has many divisors, so that turns
// among replicas and relays come out even.
constexpr int kChunksPerOwner = 120;
// Messages of a step that wait for each other and carry no data: ready, plan, done, commit.
constexpr int kControlHops = 4;

void require_within(const char* name, std::int64_t value, std::int64_t least, std::int64_t most) {
  if (value < least || value > most) {
    reject(name, " is ", value, ", but must be from ", least, " to ", most);
  }
}

void check(const Workload& workload, const JobOptions& job, const machine::Profile& profile) {
  require_nonnegative("model_bytes", workload.model_bytes);
  require_nonnegative("compute_seconds", workload.compute_seconds);
  require_fraction("backward_share", workload.backward_share);
  require_within("tensors", workload.tensors, 1, kMaxTensors);
  require_within("moments", workload.moments, 0, 3);
  if (workload.value_bytes != 4 && workload.value_bytes != 8) {
    reject("value_bytes is ", workload.value_bytes, ", but must be 4 or 8");
  }
  require_within("workers", job.workers, 1, kMaxMembers);
  require_within("servers", job.servers, 0, kMaxMembers - job.workers);
  require_within("chunk_bytes", job.chunk_bytes, kMinChunkBytes, kMaxChunkBytes);
  if (profile.network.ranks() != job.workers + job.servers) {
    reject("the network has ", profile.network.ranks(), " places, but the job has ", job.workers,
           " workers and ", job.servers, " servers");
  }
  train::check_network(profile.network);
  if (const double rate = profile.host.memory_bandwidth; std::isnan(rate) || rate <= 0) {
    reject("memory_bandwidth is ", rate, ", but must be above 0");
  }
}

bool uplink_shows(const machine::Network& network) {
  std::map<int, std::set<int>> nodes_of_rack;
  for (const auto [node, rack] : network.places) nodes_of_rack[rack].insert(node);
  return std::ranges::any_of(nodes_of_rack, [&](const auto& rack) {
    const auto nodes = static_cast<double>(rack.second.size());
    return nodes * network.between_nodes.bandwidth > network.uplink.bandwidth;
  });
}

Layout layout_of(const JobOptions& options, const Workload& workload,
                 const machine::Network& network, int chunks) {
  const bool finds_racks = options.probe && uplink_shows(network);
  View view;
  for (const auto [node, rack] : network.places) {
    const auto member = static_cast<int>(view.members.size());
    view.members.push_back({.worker = member < options.workers,
                            .rank = member,
                            .host = std::to_string(node),
                            .rack = finds_racks ? rack : 0});
  }
  const Job job{.options = options, .has_parameters = !workload.sum_only};
  return {job, Chunks{std::vector<Chunk>(chunks, {.size = 1}), {0, chunks}}, view};
}

// Of a model in the job's own type, what one copy on the wire comes to.
double wire_share(const Workload& workload, const JobOptions& job) {
  return job.wire == Wire::kExact ? 1 : 2.0 / workload.value_bytes;
}

// An update reads the sum, and reads and writes the values and their moments.
double update_passes(const Workload& workload) {
  return workload.sum_only ? 0 : 1 + (2 * (1 + workload.moments));
}

// What the chunks of one step put on each link, and through each member's memory.
class Exchange {
 public:
  Exchange(const Workload& workload, const JobOptions& job, const machine::Network& network)
      : loads_(network), sent_(network.ranks()), streamed_(network.ranks()) {
    const double needed = std::ceil(workload.model_bytes / static_cast<double>(job.chunk_bytes));
    const int owners = job.servers > 0 ? job.servers : job.workers;
    const int chunks = static_cast<int>(std::clamp<double>(needed, 1, kChunksPerOwner * owners));
    const Layout layout = layout_of(job, workload, network, chunks);
    two_phase_ = layout.two_phase();
    exact_bytes_ = workload.model_bytes / chunks;
    wire_bytes_ = wire_share(workload, job) * exact_bytes_;
    for (int chunk = 0; chunk < chunks; ++chunk) follow(layout, chunk, update_passes(workload));
  }

  [[nodiscard]] bool two_phase() const { return two_phase_; }
  [[nodiscard]] double most_sent() const { return std::ranges::max(sent_); }
  // Of the last chunk's way to its owner and back, and of the messages that close the step.
  [[nodiscard]] double latency() const { return longest_trip_ + (kControlHops * longest_hop_); }

  // In the order of Bottleneck.
  [[nodiscard]] std::array<double, 4> busy_seconds(const machine::Host& host) const {
    const auto [within_node, between_nodes, uplink] = loads_.seconds_by_level();
    return {within_node, between_nodes, uplink,
            std::ranges::max(streamed_) / host.memory_bandwidth};
  }

 private:
  void follow(const Layout& layout, int chunk, double update_passes) {
    const int owner = layout.owner(chunk);
    for (int team = 0; team < std::ssize(layout.teams()); ++team) {
      const int relay = layout.relay(team, chunk);
      const double onward = there_and_back(relay, owner);
      for (const int worker : layout.teams()[team]) {
        longest_trip_ = std::max(longest_trip_, there_and_back(worker, relay) + onward);
      }
    }
    streamed_[owner] += update_passes * exact_bytes_;
    if (const int replica = layout.replica(chunk); replica >= 0) {
      send(owner, replica, exact_bytes_);
      streamed_[replica] += update_passes * exact_bytes_;
    }
  }

  double there_and_back(int from, int to) {
    return send(from, to, wire_bytes_) + send(to, from, wire_bytes_);
  }

  // Returns the latency. Each end copies the bytes once, between the system and a block.
  double send(int from, int to, double bytes) {
    if (from == to) return 0;
    sent_[from] += bytes;
    streamed_[from] += 2 * bytes;
    streamed_[to] += 2 * bytes;
    const double latency = loads_.add_flow(from, to, bytes);
    longest_hop_ = std::max(longest_hop_, latency);
    return latency;
  }

  train::Loads loads_;
  std::vector<double> sent_;
  std::vector<double> streamed_;
  bool two_phase_ = false;
  double exact_bytes_ = 0;  // Of a chunk.
  double wire_bytes_ = 0;
  double longest_hop_ = 0;
  double longest_trip_ = 0;
};

machine::Network among_the_first(machine::Network network, int ranks) {
  network.places.resize(ranks);
  std::map<int, int> nodes;
  std::map<int, int> racks;
  for (auto& [node, rack] : network.places) {
    node = nodes.try_emplace(node, nodes.size()).first->second;
    rack = racks.try_emplace(rack, racks.size()).first->second;
  }
  return network;
}

double all_reduce_seconds(const Workload& workload, const JobOptions& job,
                          const machine::Profile& profile) {
  const train::Workload ring{.model_bytes = wire_share(workload, job) * workload.model_bytes,
                             .compute_seconds = workload.compute_seconds,
                             .update_seconds = update_passes(workload) * workload.model_bytes /
                                               profile.host.memory_bandwidth,
                             .backward_share = workload.backward_share,
                             .all_reduce_buckets = workload.tensors};
  return predict_all_reduce(ring, among_the_first(profile.network, job.workers)).step_seconds;
}

}  // namespace

Prediction predict(const Workload& workload, const JobOptions& job,
                   const machine::Profile& profile) {
  check(workload, job, profile);
  const Exchange exchange(workload, job, profile.network);
  const std::array busy = exchange.busy_seconds(profile.host);
  const auto limit = std::ranges::max_element(busy) - busy.begin();
  // The last tensor must be sent after the backward pass, and nothing can be before the first.
  const double backward = workload.backward_share * workload.compute_seconds;
  const double last = busy.at(limit) / workload.tensors;
  const double all = (backward / workload.tensors) + busy.at(limit) - backward;
  const double wait = std::max(last, all) + exchange.latency();
  return {.step_seconds = workload.compute_seconds + wait,
          .wait_seconds = wait,
          .bytes_sent = exchange.most_sent(),
          .bottleneck = static_cast<Bottleneck>(limit),
          .two_phase = exchange.two_phase(),
          .all_reduce_seconds = all_reduce_seconds(workload, job, profile)};
}

}  // namespace longgrain::hub
