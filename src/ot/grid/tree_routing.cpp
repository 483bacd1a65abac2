#include "ot/grid/tree_routing.hpp"

#include <algorithm>

namespace longgrain::ot {

// From the leaves up, each subtree matches what it can within itself. What it has left is either
// all rows or all columns, and joins its parent's list.
std::vector<Shipment> route_through(const BasisTree& tree, const Masses& masses) {
  constexpr Node kEnd = -1;
  struct List {
    Node first = kEnd;
    Node last = kEnd;
  };
  const auto rows = static_cast<Node>(masses.rows.units.size());
  std::vector<Units> left = masses.rows.units;
  left.insert(left.end(), masses.columns.units.begin(), masses.columns.units.end());
  std::vector<Node> next(left.size(), kEnd);
  std::vector<List> waiting(left.size() + 1);
  for (Node node = 0; node < tree.root(); ++node) {
    if (left[node] > 0) waiting[node] = {node, node};
  }

  std::vector<Shipment> plan;
  std::vector<Node> order = tree.top_down();
  std::ranges::reverse(order);
  for (const Node node : order) {
    List own = waiting[node];
    List& above = waiting[tree.link(node).parent];
    while (own.first != kEnd && above.first != kEnd && (own.first < rows) != (above.first < rows)) {
      const Units units = std::min(left[own.first], left[above.first]);
      plan.push_back(
          {std::min(own.first, above.first), std::max(own.first, above.first) - rows, 0, units});
      for (Node* head : {&own.first, &above.first}) {
        left[*head] -= units;
        if (left[*head] == 0) *head = next[*head];
      }
    }
    if (own.first == kEnd) continue;
    (above.first == kEnd ? above.first : next[above.last]) = own.first;
    above.last = own.last;
  }
  return plan;
}

}  // namespace longgrain::ot
