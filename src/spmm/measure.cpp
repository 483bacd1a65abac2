#include <algorithm>
#include <cmath>
#include <map>

#include "base/scramble.hpp"
#include "comm/share.hpp"
#include "comm/together.hpp"
#include "longgrain/spmm/model.hpp"
#include "machine/bursts.hpp"
#include "spmm/dense_blocks.hpp"
#include "spmm/messages.hpp"

namespace longgrain::spmm {
namespace {

// Of a host's peak rate, what the kernels reach in `measure_host` on a Zen 3. The sparse one
// loads a vector of B for each multiply-add.
constexpr double kSparseShare = 0.25;
constexpr double kDenseShare = 0.6;

// All ranks work at once, and are timed until the last has finished. So ranks that share a core, a
// memory bus or a link are as slow here as they will be in a product.
class Stopwatch {
 public:
  explicit Stopwatch(comm::Communicator& group) : group_(&group) {
    time([] {}, 0);  // Opens the connections.
    idle_ = std::min(time([] {}, 0), time([] {}, 0));
  }

  double seconds_each(const std::function<void()>& work) {
    constexpr double kLongEnough = 4e-3;
    const double goal = std::max(kLongEnough, 5 * idle_);
    time(work, 1);  // Takes the page faults.
    for (Index repeats = 1;; repeats *= 3) {
      const double seconds = time(work, repeats);
      if (seconds >= goal)
        return (std::min(seconds, std::max(goal, time(work, repeats))) - idle_) /
               static_cast<double>(repeats);
    }
  }

 private:
  double time(const std::function<void()>& work, Index repeats) {
    group_->barrier();
    return std::ranges::max(group_->all_gather(seconds_of([&] {
      for (Index turn = 0; turn < repeats; ++turn) work();
      group_->barrier();
    })));
  }

  comm::Communicator* group_;
  double idle_ = 0;
};

void measure_host(Stopwatch& stopwatch, const comm::Communicator& group, Context& context,
                  Machine& machine) {
  // This B stays in a cache. The model counts what comes from memory apart.
  constexpr Index kDepth = 1024;
  constexpr Index kWidth = 64;
  constexpr Index kPerRow = 16;
  constexpr Index kStreamedRows = 8192;
  const Index rows = std::min(Index{1024} * context.team.size(), kStreamedRows);
  SparseMatrix<double, std::int32_t> a{rows, kDepth};
  for (Index entry = 1; entry <= rows * kPerRow; ++entry) {
    a.column.push_back(static_cast<std::int32_t>(scramble(entry) % kDepth));
    if (entry % kPerRow == 0) a.row_start.push_back(static_cast<std::int32_t>(entry));
  }
  a.value.assign(a.column.size(), 1);
  const std::vector<double> values(kStreamedRows * kWidth, 1);
  std::vector<double> product(values.size());
  const MatrixView<double> b = row_major(values.data(), kStreamedRows, kWidth);
  const Output<double> c{product.data(), kWidth};
  const auto per = [&](Index units, const std::function<void()>& work) {
    return stopwatch.seconds_each(work) / static_cast<double>(units);
  };

  const auto sparse = [&] {
    multiply_sparse(context, a.view(), part_of(b, {0, kDepth}, {0, kWidth}), c);
  };
  const Index flops = 2 * rows * kPerRow * kWidth;
  machine.seconds_per_flop = per(flops, sparse);
  if (group.size() > 1) {
    const double alone = per(flops, [&] {
      if (group.rank() == 0) sparse();
    });
    machine.crowding = std::clamp<double>(machine.seconds_per_flop / alone, 1, group.size());
  }
  machine.seconds_per_dense_flop = per(2 * rows * kWidth * kWidth, [&] {
    multiply_dense(context, part_of(b, {0, rows}, {0, kWidth}),
                   part_of(b, {0, kWidth}, {0, kWidth}), c);
  });
  machine.seconds_per_memory_byte =
      per(2 * kStreamedRows * kWidth * Index{sizeof(double)}, [&] { copy_block(b, c); });
}

// With the rank halfway around, which is on another node if any is.
void measure_links(Stopwatch& stopwatch, comm::Communicator& group, Machine& machine) {
  constexpr Index kLongBytes = Index{2} << 20;
  const std::vector<std::byte> outgoing(kLongBytes);
  std::vector<std::byte> incoming(kLongBytes);
  const int ranks = group.size();
  const auto seconds_for = [&](Index bytes) {
    return stopwatch.seconds_each([&] {
      Requests swap;
      swap.add(group.receive(std::span(incoming).first(bytes),
                             (group.rank() + ranks - (ranks / 2)) % ranks));
      swap.add(group.send(std::span(outgoing).first(bytes), (group.rank() + (ranks / 2)) % ranks));
      swap.wait();
    });
  };
  machine.seconds_per_message = seconds_for(8);
  const double half = seconds_for(kLongBytes / 2);
  machine.seconds_per_byte = machine::steady_seconds(seconds_for(kLongBytes), half) / kLongBytes;
}

}  // namespace

Machine measure_machine(comm::Communicator& communicator, std::optional<int> threads) {
  comm::Communicator group = communicator.split(0);  // Apart from the caller's messages.
  const int cores = comm::share_of_node(group).cores;
  const Controls controls{.threads = threads.value_or(cores)};
  std::optional<Context> context;
  comm::together(group, [&] { context.emplace(controls); });
  Stopwatch stopwatch(group);
  Machine machine;
  if (context) measure_host(stopwatch, group, *context, machine);
  if (group.size() > 1) measure_links(stopwatch, group, machine);
  return group.all_gather(machine)[0];
}

Machine machine_from(const machine::Profile& profile) {
  const machine::Network& network = profile.network;
  std::map<int, double> on_node;
  std::map<int, double> in_rack;
  double fullest_node = 1;
  double fullest_rack = 1;
  for (const machine::Place& place : network.places) {
    fullest_node = std::max(fullest_node, ++on_node[place.node]);
    fullest_rack = std::max(fullest_rack, ++in_rack[place.rack]);
  }
  Machine machine;
  machine.seconds_per_message = network.within_node.latency;
  machine.seconds_per_byte = 1 / network.within_node.bandwidth;
  if (on_node.size() > 1) {
    machine.seconds_per_message = network.between_nodes.latency;
    machine.seconds_per_byte = fullest_node / network.between_nodes.bandwidth;
  }
  if (in_rack.size() > 1) {
    machine.seconds_per_message += network.uplink.latency;
    machine.seconds_per_byte =
        std::max(machine.seconds_per_byte, fullest_rack / network.uplink.bandwidth);
  }
  // Without a rate of arithmetic, a sparse product reads four bytes of B for each flop, and a dense
  // one is taken to do ten flops for each byte that memory can deliver.
  const machine::Host& host = profile.host;
  const bool timed = std::isfinite(host.flop_rate);
  machine.seconds_per_memory_byte = 1 / host.memory_bandwidth;
  machine.seconds_per_flop =
      timed ? 1 / (kSparseShare * host.flop_rate) : 4 / host.memory_bandwidth;
  machine.seconds_per_dense_flop =
      timed ? 1 / (kDenseShare * host.flop_rate) : 0.1 / host.memory_bandwidth;
  machine.crowding = host.crowding;
  return machine;
}

}  // namespace longgrain::spmm
