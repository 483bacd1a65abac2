#pragma once

#include <cstdint>
#include <vector>

#include "sgd/cut/graph.hpp"

namespace longgrain::sgd::cut {

using Units = std::int64_t;

// Sends supply to demand along a graph's edges, by first-in first-out push-relabel. It works in
// integers, so the cut that it ends at is exactly the least for the capacities it was given.
class MaxFlow {
 public:
  static constexpr int kCapacityBits = 60;

  MaxFlow(const Graph& graph, Monitor& monitor);

  // A new problem is `clear`, then `set_edge` for every edge and any supply, in any order.
  void clear();
  void add_supply(Node node, Units units);  // Negative for demand.
  void add_bypass(Units units) {
    supply_ += units;
  }  // Supply that meets demand with no node between.

  // `flow` goes from u to v, and is where the search starts.
  void set_edge(Index edge, Units capacity, Units flow);

  // Returns false if time ran out.
  [[nodiscard]] bool run();

  // The supply that has met demand. At any time, no cut is lighter.
  [[nodiscard]] double delivered() const;

  // After a run. The nodes for which this is false are the largest source side of a least cut.
  [[nodiscard]] bool reaches_demand(Node node) const { return height_[node] < nodes_; }

 private:
  using Position = std::uint32_t;
  __extension__ using Excess = __int128;  // Many edges may meet at a node.

  struct Arc {
    Units room;
    Node head;
    Position reverse;
  };

  void measure_heights();
  Index discharge(Node node);

  Monitor& monitor_;
  Node nodes_;
  std::vector<Position> first_arc_;
  std::vector<Position> arc_of_edge_;
  std::vector<Arc> arcs_;
  std::vector<Excess> excess_;
  Excess supply_ = 0;
  std::vector<Node> height_;  // At most the distance to demand, and `nodes_` if there is no path.
  std::vector<Position> next_arc_;
  std::vector<Node> wave_;
  std::vector<Node> waiting_;
};

}  // namespace longgrain::sgd::cut
