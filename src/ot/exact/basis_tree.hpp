#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "ot/exact/tree_tour.hpp"

namespace longgrain::ot {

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
class BasisTree {
 public:
  BasisTree(Node rows, std::span<const Link> links);

  [[nodiscard]] Node root() const { return root_; }
  [[nodiscard]] Link link(Node node) const {
    return {nodes_[node].parent, nodes_[node].flow, arc_cost_[node]};
  }

  // The reduced cost of an arc is cost - potential[tail] + potential[head], and 0 in the tree.
  [[nodiscard]] std::uint64_t potential(Node node) const { return tour_.potential(node); }

  // Recomputes the potentials, given the cost of the arc above each node.
  void set_potentials(std::span<const Ticks> cost_above);

  // Brings in an arc of negative reduced cost.
  void pivot(Node tail, Node head, Ticks reduced_cost, double cost);

  // All nodes but the root, each after its parent.
  [[nodiscard]] std::vector<Node> top_down() const;

 private:
  struct Joint {  // All that the walk around a cycle reads.
    Node parent;
    Node size;  // Of the subtree.
    Units flow;
  };

  // The nodes from each end of an entering arc up to, but without, where the two paths meet.
  struct Cycle {
    std::span<const Node> tail_path;
    std::span<const Node> head_path;
    bool cut_above_head;
    Index cut;  // The arc above this node of that path leaves the tree.
    Units flow;
  };

  [[nodiscard]] static std::vector<Joint> joints_of(std::span<const Link> links);
  [[nodiscard]] std::vector<TreeTour::Limb> limbs() const;
  [[nodiscard]] Cycle trace_cycle(Node tail, Node head);
  void send_up(std::span<const Node> path, Units flow, Node growth);

  Node rows_;
  Node root_;
  std::vector<Joint> nodes_;
  std::vector<double> arc_cost_;
  TreeTour tour_;
  std::vector<Node> tail_path_;
  std::vector<Node> head_path_;
};

}  // namespace longgrain::ot
