#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "ot/types.hpp"

namespace longgrain::ot {

// A cost or a potential in fixed point. Potentials may wrap around; their differences do not.
using Ticks = std::int64_t;

// How a node hangs in the tree. Nodes are the rows, then the columns, then an artificial root.
struct Link {
  Node parent = 0;
  Units flow = 0;
  double cost = 0;  // Of the arc to the parent, unless that is the root.
};

// The network simplex's spanning tree, with its flows and potentials.
//
// Mass flows from rows to columns or the root, and from the root to columns. So the arc above a row
// points up and the arc above a column points down, and no direction needs storing. The tree stays
// strongly feasible (an arc with no flow points up), which rules out cycling.
//
// In a thin problem nearly every node of the long side is a leaf, and a pivot would spend its time
// moving their potentials. So those leaves sleep: they leave the ring, and hold their potential as
// a difference from their parent's. A pivot then costs as much as if only the short side existed.
class BasisTree {
 public:
  BasisTree(Node rows, std::span<const Link> links);

  [[nodiscard]] Node root() const { return root_; }
  [[nodiscard]] Link link(Node node) const {
    return {nodes_[node].parent, nodes_[node].flow, arc_cost_[node]};
  }

  // The reduced cost of an arc is cost - potential[tail] + potential[head], and 0 in the tree.
  [[nodiscard]] std::uint64_t potential(Node node) const {
    return potential_[node] + potential_[base_[node]];
  }

  // The same and quicker, unless leaves sleep.
  [[nodiscard]] std::uint64_t awake_potential(Node node) const { return potential_[node]; }
  [[nodiscard]] bool leaves_sleep() const { return sleepers_.size() > 0; }

  // Recomputes the potentials, given the cost of the arc above each node.
  void set_potentials(std::span<const Ticks> cost_above);

  // Brings in an arc of negative reduced cost.
  void pivot(Node tail, Node head, Ticks reduced_cost, double cost);

  // All nodes but the root, each after its parent.
  [[nodiscard]] std::vector<Node> preorder() const;

 private:
  struct Joint {  // All that the walk around a cycle reads.
    Node parent;
    Node size;  // Waking nodes in the subtree.
    Units flow;
  };

  struct Cycle {
    Node apex;
    Node cut;  // The arc above this node leaves the tree.
    bool cut_above_head;
    Units flow;
  };

  [[nodiscard]] Cycle trace_cycle(Node tail, Node head) const;
  void send_up(Node from, Node apex, Units flow);
  void chain(Node first, Node second) {
    next_[first] = second;
    previous_[second] = first;
  }
  [[nodiscard]] bool may_sleep(Node node) const {
    return node >= sleepers_.begin && node < sleepers_.end;
  }
  [[nodiscard]] bool is_asleep(Node node) const { return base_[node] <= root_; }
  void wake(Node node);
  void sleep_if_leaf(Node node);
  void regraft(Node cut, Node inside, Node outside, Node apex, Units flow, double cost);
  void shift_potentials(Node top, Ticks change);

  Node rows_;
  Node root_;
  Range sleepers_;
  std::vector<Joint> nodes_;
  std::vector<double> arc_cost_;
  std::vector<Node> next_;  // A ring through the waking nodes in preorder.
  std::vector<Node> previous_;
  std::vector<Node> last_;                // The end of a node's subtree in that ring.
  std::vector<std::uint64_t> potential_;  // The last one, after the root's, stays 0.
  std::vector<Node> base_;                // A sleeper's parent, or else that last one.
};

}  // namespace longgrain::ot
