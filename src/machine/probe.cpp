#include "longgrain/machine/probe.hpp"

#include <algorithm>
#include <array>
#include <chrono>

#include "base/buffer.hpp"
#include "base/isa.hpp"
#include "base/resources.hpp"
#include "base/team.hpp"
#include "comm/share.hpp"
#include "longgrain/comm/threads.hpp"
#include "machine/infer_network.hpp"

namespace longgrain::machine {
namespace {

using comm::Communicator;
using comm::Reduction;

// The seconds that `work` takes when all ranks start it together.
template <class Work>
double time_together(Communicator& group, const Work& work) {
  group.barrier();
  const auto start = std::chrono::steady_clock::now();
  work();
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  return std::max(taken.count(), 1e-9);
}

// The ranks of a node stream at once, as they would in a job, through more than its caches hold.
double memory_bandwidth(Communicator& group, int cores, Index ranks_on_node) {
  constexpr Index kNodeBytes = Index{256} << 20;
  constexpr int kPasses = 4;  // The first also takes the page faults.
  const Index bytes = kNodeBytes / ranks_on_node;
  require_memory(static_cast<double>(bytes), "measuring memory", "describe the machine by hand");
  const Range all{0, bytes / Index{sizeof(float)}};
  Buffer<float> values(all.size());
  Team team(cores);
  const auto stream = [&, first = values.data()](int part) {
    const Range piece = all.piece(part, cores);
    std::for_each(first + piece.begin, first + piece.end, [](float& value) { value += 1; });
  };
  std::array<double, kPasses> seconds{};
  for (double& pass : seconds) pass = time_together(group, [&] { team.run(cores, stream); });
  group.all_reduce(seconds, Reduction::kMax);
  return 2 * static_cast<double>(bytes) / std::ranges::min(seconds);
}

Host probe_host(Communicator& group, const std::vector<int>& nodes) {
  const int cores = std::min(comm::share_of_cores(group, nodes), Team::kMaxThreads);
  const double bandwidth =
      memory_bandwidth(group, cores, std::ranges::count(nodes, nodes[group.rank()]));
  const auto least = [&](auto own) { return std::ranges::min(group.all_gather(own)); };
  return {least(cores), std::string(to_string(least(select_isa()))), least(bandwidth)};
}

class ExchangeTimer {
 public:
  explicit ExchangeTimer(Communicator& group) : group_(&group) {}

  std::vector<double> operator()(const Round& round, std::int64_t bytes, int repeats) {
    const int self = group_->rank();
    const auto own = std::ranges::find_if(
        round, [&](auto pair) { return pair.first == self || pair.second == self; });
    std::vector<double> seconds(round.size());
    if (own == round.end()) {
      group_->barrier();
    } else {
      outgoing_.resize(bytes);
      incoming_.resize(bytes);
      const int peer = own->first == self ? own->second : own->first;
      seconds[own - round.begin()] = time_together(*group_, [&] { swap(peer, repeats); }) / repeats;
    }
    group_->all_reduce(seconds, Reduction::kMax);
    return seconds;
  }

 private:
  void swap(int peer, int repeats) {
    for (int turn = 0; turn < repeats; ++turn) {
      comm::Request received = group_->receive(incoming_, peer);
      group_->send(outgoing_, peer).wait();
      received.wait();
    }
  }

  Communicator* group_;
  std::vector<std::byte> outgoing_;
  std::vector<std::byte> incoming_;
};

}  // namespace

Profile probe(Communicator& communicator) {
  Communicator group = communicator.split(0);  // Apart from the caller's messages.
  const std::vector<int> nodes = group.nodes();
  std::vector<std::string> hosts(nodes.size());
  std::ranges::transform(nodes, hosts.begin(), [](int node) { return std::to_string(node); });
  return {probe_host(group, nodes), infer_network(hosts, ExchangeTimer(group))};
}

Profile probe() {
  Profile profile;
  comm::run_threads(1, [&](Communicator& alone) { profile = probe(alone); });
  return profile;
}

}  // namespace longgrain::machine
