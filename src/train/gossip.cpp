#include "longgrain/train/gossip.hpp"

#include <array>
#include <bit>
#include <chrono>
#include <cmath>

#include "base/resources.hpp"
#include "base/scramble.hpp"
#include "base/text.hpp"
#include "comm/share.hpp"
#include "comm/together.hpp"
#include "longgrain/train/buckets.hpp"
#include "train/courier.hpp"
#include "train/flat_optimizer.hpp"
#include "train/neighbours.hpp"
#include "train/stepper.hpp"

namespace longgrain::train {
namespace {

using comm::Communicator;

// Topologies that differ mix the same values differently. Floats hide how the sums were rounded.
std::uint64_t fingerprint(const Topology& topology) {
  std::vector<double> values(topology.workers());
  for (std::size_t rank = 0; rank < values.size(); ++rank) values[rank] = scrambled_fraction(rank);
  std::uint64_t hash = 0;
  for (int step = 0; step < topology.period(); ++step) {
    for (const double mixed : topology.mix(step, values)) {
      hash = scramble(hash + std::bit_cast<std::uint32_t>(static_cast<float>(mixed)));
    }
  }
  return hash;
}

// Every rank sees every rank's arguments, so all of them throw or none does.
void require_agreement(Communicator& group, const Topology& topology, TensorSize parameters,
                       const GossipOptions& options) {
  struct Arguments {
    Index size, element_bytes, bucket_bytes, workers;
    std::uint64_t topology;
  };
  const auto all =
      group.all_gather(Arguments{parameters.elements, parameters.element_bytes,
                                 options.bucket_bytes, topology.workers(), fingerprint(topology)});
  for (int rank = 0; rank < group.size(); ++rank) {
    const auto require_same = [&](Index Arguments::* field, const char* what) {
      if (all[rank].*field == all[0].*field) return;
      reject(what, " is ", all[rank].*field, " on rank ", rank, ", but ", all[0].*field,
             " on rank 0");
    };
    require_same(&Arguments::size, "the number of parameters");
    require_same(&Arguments::element_bytes, "the size of a parameter");
    require_same(&Arguments::bucket_bytes, "bucket_bytes");
    if (all[rank].workers != group.size()) {
      reject("topology has ", all[rank].workers, " workers on rank ", rank, ", but there are ",
             group.size(), " ranks");
    }
    if (all[rank].topology != all[0].topology)
      reject("topology differs between ranks 0 and ", rank);
  }
  if (parameters.elements == 0) reject("parameters is empty");
}

std::vector<Range> cut_into_buckets(TensorSize parameters, Index limit_bytes) {
  std::vector<Range> ranges;
  for (const Bucket& bucket : make_buckets({&parameters, 1}, limit_bytes)) {
    const Index begin = bucket.pieces.front().begin;
    ranges.push_back({begin, begin + bucket.size});
  }
  return ranges;
}

// The caller's `cancelled` stays on the caller's thread.
Communicator for_courier(Communicator& group, const std::atomic<bool>& abandoned) {
  Communicator own = group.split(0);
  own.set_options({group.options().timeout, [&abandoned] { return abandoned.load(); }});
  return own;
}

}  // namespace

template <std::floating_point T>
struct Gossip<T>::State {
  State(Communicator own_group, const Topology& topology, std::span<T> values,
        std::vector<Range> ranges, int thread_count)
      : group(std::move(own_group)),
        parameters(values),
        buckets(std::move(ranges)),
        threads(thread_count),
        optimizer(values),
        neighbours(for_courier(group, abandoned), topology, std::ssize(values)),
        setup_traffic(neighbours.traffic()),
        courier([this](Index errand) { exchange(errand); }, abandoned) {}

  // Errands go bucket by bucket, and the first are for step 1.
  void exchange(Index errand) {
    neighbours.exchange(1 + (errand / std::ssize(buckets)), buckets[errand % std::ssize(buckets)]);
  }

  Communicator group;
  std::span<T> parameters;
  std::vector<Range> buckets;
  int threads;
  Index steps = 0;
  double wait_seconds = 0;
  FlatOptimizer<T> optimizer;
  std::atomic<bool> abandoned = false;
  Neighbours<T> neighbours;
  comm::Traffic setup_traffic;
  Courier courier;  // Last, so that it stops before what it uses is destroyed.
};

template <std::floating_point T>
Gossip<T>::Gossip(Communicator& communicator, const Topology& topology, std::span<T> parameters,
                  const GossipOptions& options) {
  Communicator group = communicator.split(0);
  const TensorSize size{std::ssize(parameters), sizeof(T)};
  require_agreement(group, topology, size, options);
  if (!group.concurrent()) {
    reject("communicator must allow a second thread; start MPI with MPI_THREAD_MULTIPLE");
  }
  const comm::NodeShare share = comm::share_of_node(group);
  std::vector<Range> buckets;
  comm::together(group, [&] {
    const Stepper checked(options.threads);
    buckets = cut_into_buckets(size, options.bucket_bytes);
    const int copies = Neighbours<T>::copies(topology, group.rank());
    require_memory(copies * static_cast<double>(parameters.size_bytes()), "gossip",
                   "use a topology with fewer peers in a step, or a smaller model", share.ranks);
  });
  const int threads = options.threads.value_or(share.cores);
  group.broadcast(parameters, 0);
  state_ =
      std::make_unique<State>(std::move(group), topology, parameters, std::move(buckets), threads);
}

template <std::floating_point T>
Gossip<T>::Gossip(Gossip&&) noexcept = default;
template <std::floating_point T>
Gossip<T>& Gossip<T>::operator=(Gossip&&) noexcept = default;
template <std::floating_point T>
Gossip<T>::~Gossip() = default;

template <std::floating_point T>
void Gossip<T>::step(std::span<const T> gradient, const Rule& rule) {
  State& state = *state_;
  const Slice<T> whole = state.optimizer.begin_step(gradient, rule);
  const Mix<T> mix = state.neighbours.mix(state.steps);
  Index errands = (state.steps - 1) * std::ssize(state.buckets);
  Stepper stepper(state.threads);
  for (const Range bucket : state.buckets) {
    const auto start = std::chrono::steady_clock::now();
    state.courier.wait_for(++errands, state.group.options().cancelled);
    const std::chrono::duration<double> waited = std::chrono::steady_clock::now() - start;
    state.wait_seconds += waited.count();
    const Slice<T> slice = part_of(whole, bucket);
    stepper.step(std::span(&slice, 1), rule, mix);
    state.courier.release_next();
  }
  ++state.steps;
}

template <std::floating_point T>
std::vector<T> Gossip<T>::mean() {
  comm::together(state_->group, [&] {
    require_memory(static_cast<double>(state_->parameters.size_bytes()), "the mean model",
                   "use a smaller model");
  });
  std::vector<T> sum(state_->parameters.begin(), state_->parameters.end());
  for (const Range bucket : state_->buckets) {
    state_->group.all_reduce(std::span(sum).subspan(bucket.begin, bucket.size()));
  }
  for (T& value : sum) value /= static_cast<T>(state_->group.size());
  return sum;
}

template <std::floating_point T>
double Gossip<T>::distance_from_mean() {
  const std::vector<T> centre = mean();
  std::array<double, 1> squares{};
  for (std::size_t at = 0; at < centre.size(); ++at) {
    const double gap = static_cast<double>(state_->parameters[at]) - centre[at];
    squares[0] += gap * gap;
  }
  state_->group.all_reduce(squares);
  return std::sqrt(squares[0] / state_->group.size());
}

template <std::floating_point T>
GossipStats Gossip<T>::stats() const {
  return {state_->steps, state_->wait_seconds,
          state_->neighbours.traffic() - state_->setup_traffic};
}

template class Gossip<float>;
template class Gossip<double>;

}  // namespace longgrain::train
