#include "ot/exact/basis_tree.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace longgrain::ot {
namespace {

Range long_side_if_thin(Index rows, Index nodes) {
  constexpr Index kThin = 4;
  const Index columns = nodes - rows;
  if (rows >= kThin * columns) return {0, rows};
  return columns >= kThin * rows ? Range{rows, nodes} : Range{};
}

}  // namespace

BasisTree::BasisTree(Node rows, std::span<const Link> links)
    : rows_(rows),
      root_(static_cast<Node>(links.size())),
      sleepers_(long_side_if_thin(rows, root_)),
      nodes_(root_ + 1, {root_, 1, 0}),
      arc_cost_(root_ + 1),
      next_(root_ + 1, root_),
      previous_(root_ + 1, root_),
      last_(root_ + 1),
      potential_(root_ + 2),
      base_(root_ + 1, root_ + 1) {
  constexpr Node kNone = -1;
  std::vector<Node> first_child(root_ + 1, kNone);
  std::vector<Node> sibling(root_);
  std::vector<bool> has_child(root_ + 1);
  for (const Link& link : links) has_child[link.parent] = true;
  for (Node node = 0; node < root_; ++node) {
    nodes_[node] = {links[node].parent, 1, links[node].flow};
    arc_cost_[node] = links[node].cost;
    if (may_sleep(node) && !has_child[node]) {
      base_[node] = links[node].parent;
    } else {
      sibling[node] = std::exchange(first_child[links[node].parent], node);
    }
  }
  Node latest = root_;
  for (Node node = root_;;) {
    if (const Node child = first_child[node]; child != kNone) {
      first_child[node] = sibling[child];
      chain(latest, child);
      node = latest = child;
      continue;
    }
    last_[node] = latest;
    if (node == root_) break;
    nodes_[nodes_[node].parent].size += nodes_[node].size;
    node = nodes_[node].parent;
  }
  chain(latest, root_);
}

std::vector<Node> BasisTree::preorder() const {
  std::vector<Node> order;
  order.reserve(root_);
  for (Node node = next_[root_]; node != root_; node = next_[node]) order.push_back(node);
  for (Node node = 0; node < root_; ++node) {
    if (is_asleep(node)) order.push_back(node);
  }
  return order;
}

void BasisTree::set_potentials(std::span<const Ticks> cost_above) {
  potential_[root_] = 0;
  for (const Node node : preorder()) {
    potential_[node] = node < rows_ ? cost_above[node] : -cost_above[node];
    if (!is_asleep(node)) potential_[node] += potential_[nodes_[node].parent];
  }
}

void BasisTree::wake(Node node) {
  if (!may_sleep(node) || !is_asleep(node)) return;
  const Node parent = std::exchange(base_[node], root_ + 1);
  potential_[node] += potential_[parent];
  chain(node, next_[parent]);
  chain(parent, node);
  last_[node] = node;
  for (Node above = node; above != root_;) {
    above = nodes_[above].parent;
    ++nodes_[above].size;
    if (last_[above] == parent) last_[above] = node;
  }
}

void BasisTree::sleep_if_leaf(Node node) {
  if (!may_sleep(node) || is_asleep(node) || nodes_[node].size > 1) return;
  base_[node] = nodes_[node].parent;
  potential_[node] -= potential_[base_[node]];
  chain(previous_[node], next_[node]);
  for (Node above = node; above != root_;) {
    above = nodes_[above].parent;
    --nodes_[above].size;
    if (last_[above] == node) last_[above] = previous_[node];
  }
}

// Flow goes down from the apex to the tail, and up from the head. It drains the arcs above rows on
// the first path and above columns on the second. Of those that run dry together, the last one met
// from the apex must leave, to keep the tree strongly feasible.
BasisTree::Cycle BasisTree::trace_cycle(Node tail, Node head) const {
  constexpr Units kUnbounded = std::numeric_limits<Units>::max();
  Units tail_room = kUnbounded;
  Units head_room = kUnbounded;
  Node tail_cut = tail;
  Node head_cut = head;
  while (tail != head) {
    if (nodes_[tail].size < nodes_[head].size) {
      const Units room = tail < rows_ ? nodes_[tail].flow : kUnbounded;
      tail_cut = room < tail_room ? tail : tail_cut;
      tail_room = std::min(tail_room, room);
      tail = nodes_[tail].parent;
    } else {
      const Units room = head < rows_ ? kUnbounded : nodes_[head].flow;
      head_cut = room <= head_room ? head : head_cut;
      head_room = std::min(head_room, room);
      head = nodes_[head].parent;
    }
  }
  return head_room <= tail_room ? Cycle{tail, head_cut, true, head_room}
                                : Cycle{tail, tail_cut, false, tail_room};
}

void BasisTree::send_up(Node from, Node apex, Units flow) {
  for (Node node = from; node != apex; node = nodes_[node].parent) {
    nodes_[node].flow += node < rows_ ? flow : -flow;
  }
}

void BasisTree::pivot(Node tail, Node head, Ticks reduced_cost, double cost) {
  wake(tail);
  wake(head);
  const auto [apex, cut, cut_above_head, flow] = trace_cycle(tail, head);
  if (flow > 0) {
    send_up(tail, apex, -flow);
    send_up(head, apex, flow);
  }
  const Node old_parent = nodes_[cut].parent;
  if (cut_above_head) {
    regraft(cut, head, tail, apex, flow, cost);
    shift_potentials(head, -reduced_cost);
  } else {
    regraft(cut, tail, head, apex, flow, cost);
    shift_potentials(tail, reduced_cost);
  }
  sleep_if_leaf(cut);
  sleep_if_leaf(old_parent);
}

// Takes off the subtree of `cut`, and hangs it from `outside` by its node `inside`.
void BasisTree::regraft(Node cut, Node inside, Node outside, Node apex, Units flow, double cost) {
  const Node moved = nodes_[cut].size;
  const Node old_parent = nodes_[cut].parent;
  for (Node node = old_parent; node != apex; node = nodes_[node].parent) nodes_[node].size -= moved;
  for (Node node = outside; node != apex; node = nodes_[node].parent) nodes_[node].size += moved;

  const Node old_end = last_[cut];
  const Node before = previous_[cut];
  chain(before, next_[old_end]);
  for (Node node = old_parent; last_[node] == old_end; node = nodes_[node].parent) {
    last_[node] = before;
  }

  // The path from `inside` up to `cut` turns over. In the new order each node on it follows the
  // subtree of its old child, with the rest of its old subtree: the runs before and after that.
  Node end = last_[inside];
  Node run_end = previous_[inside];
  Node run_start = next_[end];
  Joint carried = std::exchange(nodes_[inside], {outside, moved, flow});
  double carried_cost = std::exchange(arc_cost_[inside], cost);
  for (Node child = inside; child != cut;) {
    const Node node = carried.parent;
    const Node next_run_end = previous_[node];
    chain(end, node);
    end = run_end;
    if (last_[node] != last_[child]) {
      chain(end, run_start);
      end = last_[node];
      run_start = next_[end];
    }
    run_end = next_run_end;
    carried = std::exchange(nodes_[node], {child, moved - carried.size, carried.flow});
    std::swap(carried_cost, arc_cost_[node]);
    child = node;
  }
  for (Node node = cut; node != outside; node = nodes_[node].parent) last_[node] = end;

  chain(end, next_[outside]);
  chain(outside, inside);
  for (Node node = outside; last_[node] == outside; node = nodes_[node].parent) last_[node] = end;
}

// Only differences of potentials matter, so this moves whichever side of the cut is smaller. The
// walk is a chain of dependent loads; going in from both ends keeps two of them in flight.
void BasisTree::shift_potentials(Node top, Ticks change) {
  Node count = nodes_[top].size;
  Node front = top;
  Node back = last_[top];
  if (count > nodes_[root_].size / 2) {
    count = nodes_[root_].size - count;
    front = next_[back];
    back = previous_[top];
    change = -change;
  }
  for (; count > 1; count -= 2) {
    potential_[front] += change;
    potential_[back] += change;
    front = next_[front];
    back = previous_[back];
  }
  if (count == 1) potential_[front] += change;
}

}  // namespace longgrain::ot
