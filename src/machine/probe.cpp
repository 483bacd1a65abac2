#include "longgrain/machine/probe.hpp"

#include <algorithm>
#include <chrono>

#include "comm/share.hpp"
#include "longgrain/comm/threads.hpp"
#include "machine/infer_network.hpp"
#include "machine/probe_host.hpp"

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

Crew crew_of(Communicator& group) {
  const auto all_gather = [&group](std::span<const std::byte> own) {
    std::vector<std::byte> all(own.size() * group.size());
    std::ranges::copy(own, all.begin() + (std::ssize(own) * group.rank()));
    group.all_gather(all, std::vector<std::int64_t>(group.size(), std::ssize(own)));
    return all;
  };
  const comm::NodeShare share = comm::share_of_node(group);
  return {group.rank(), share.cores, share.ranks, all_gather};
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
  return {probe_host(crew_of(group)), infer_network(hosts, ExchangeTimer(group))};
}

Profile probe() {
  Profile profile;
  comm::run_threads(1, [&](Communicator& alone) { profile = probe(alone); });
  return profile;
}

}  // namespace longgrain::machine
