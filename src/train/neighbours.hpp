#pragma once

#include <optional>
#include <span>
#include <vector>

#include "base/index.hpp"
#include "longgrain/comm/communicator.hpp"
#include "longgrain/train/fused.hpp"
#include "longgrain/train/topology.hpp"

namespace longgrain::train {

// One rank's side of a topology: the copy of its parameters that travels, and the copies that
// arrive. Two threads may work on different buckets.
template <class T>
class Neighbours {
 public:
  // Collective.
  Neighbours(comm::Communicator group, const Topology& topology, Index size);

  // The arrays of `size` that a rank holds.
  static int copies(const Topology& topology, int rank);

  // Brings in what `step` mixes with.
  void exchange(Index step, Range bucket);

  // For the fused pass of `step`, which leaves the next copy to be sent. Step 0 needs no exchange,
  // since all ranks start equal.
  Mix<T> mix(Index step);

  [[nodiscard]] comm::Traffic traffic() const { return group_.traffic(); }

 private:
  struct Phase {
    Exchange exchange;
    std::optional<comm::Communicator> summing;  // If its group forms a sum.
    std::vector<Peer<T>> peers;
  };

  Phase& phase_of(Index step) { return phases_[step % std::ssize(phases_)]; }

  comm::Communicator group_;
  std::vector<T> sent_;
  std::vector<std::vector<T>> incoming_;
  std::vector<Phase> phases_;
};

}  // namespace longgrain::train
