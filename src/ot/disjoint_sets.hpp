#pragma once

#include <vector>

#include "ot/nodes.hpp"

namespace longgrain::ot {

class DisjointSets {
 public:
  explicit DisjointSets(Index count) : leader_(nodes_in({0, count})) {}

  // The same node for all the members of a set.
  Node find(Node node) {
    while (leader_[node] != node) node = leader_[node] = leader_[leader_[node]];
    return node;
  }

  // False if they were in one set already.
  bool unite(Node first, Node second) {
    first = find(first);
    second = find(second);
    leader_[first] = second;
    return first != second;
  }

 private:
  std::vector<Node> leader_;
};

}  // namespace longgrain::ot
