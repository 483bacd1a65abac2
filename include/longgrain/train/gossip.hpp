// Decentralized training of one flat array of parameters. In step t, counted from 0,
//
//     x_i <- sum_j W_ij(t) x_j - (the rule's step, from the gradient at the unmixed x_i)
//
// so the peers' x can travel while the caller computes that gradient.
#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "longgrain/comm/communicator.hpp"
#include "longgrain/train/fused.hpp"
#include "longgrain/train/topology.hpp"

namespace longgrain::train {

/// The options of `Gossip`.
struct GossipOptions {
  std::int64_t bucket_bytes = std::int64_t{4} << 20;  ///< The most that travels as one message.
  std::optional<int> threads;  ///< For the update. By default, this rank's share of its node.
};

/// This rank's totals.
struct GossipStats {
  std::int64_t steps = 0;
  double wait_seconds = 0;  ///< What `step` spent waiting for peers.
  comm::Traffic traffic;    ///< Of the steps' exchanges, with the one under way so far.
};

/// Decentralized training of one flat array of parameters. All ranks take the same number of steps.
/// If a peer is lost, or is later than the communicator's timeout, a step throws
/// comm::NetworkError, perhaps half done, and so do all later steps.
template <std::floating_point T>
class Gossip {
 public:
  /// Collective. Copies rank 0's parameters to all, or throws std::invalid_argument on every rank
  /// if their arguments differ. The parameters must outlive this object, which keeps the
  /// optimizer's state. The communicator stays free for other uses.
  Gossip(comm::Communicator& communicator, const Topology& topology, std::span<T> parameters,
         const GossipOptions& options = {});
  Gossip(Gossip&&) noexcept;
  Gossip& operator=(Gossip&&) noexcept;
  /// Lets the last exchange finish, unless an exception is passing.
  ~Gossip();

  /// Waits for the exchange that the last step began, mixes, updates, and begins the next. The
  /// rule's numbers may change from step to step, but not its kind or its window. With `MixOnly`,
  /// which may come at any step, the gradient may be empty.
  void step(std::span<const T> gradient, const Rule& rule);

  /// Collective: the mean of all ranks' parameters, with the same bits on each.
  [[nodiscard]] std::vector<T> mean();

  /// Collective: the root mean square, over the ranks, of |x_i - mean|.
  [[nodiscard]] double distance_from_mean();

  [[nodiscard]] GossipStats stats() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

extern template class Gossip<float>;
extern template class Gossip<double>;

}  // namespace longgrain::train
