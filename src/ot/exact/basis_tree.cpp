#include "ot/exact/basis_tree.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

#include "base/bucket_sort.hpp"

namespace longgrain::ot {

BasisTree::BasisTree(Node rows, std::span<const Link> links)
    : rows_(rows),
      root_(static_cast<Node>(links.size())),
      nodes_(joints_of(links)),
      arc_cost_(root_ + 1),
      tour_(limbs()),
      tail_path_(root_ + 1),
      head_path_(root_ + 1) {
  std::ranges::transform(links, arc_cost_.begin(), &Link::cost);
}

std::vector<BasisTree::Joint> BasisTree::joints_of(std::span<const Link> links) {
  const auto root = static_cast<Node>(links.size());
  std::vector<Joint> joints(root + 1, {root, 1, 0});
  std::vector<Node> children(root + 1);
  for (Node node = 0; node < root; ++node) {
    joints[node] = {links[node].parent, 1, links[node].flow};
    ++children[links[node].parent];
  }
  for (Node start = 0; start < root; ++start) {
    for (Node node = start; node <= start && children[node] == 0; node = joints[node].parent) {
      joints[joints[node].parent].size += joints[node].size;
      --children[joints[node].parent];
    }
  }
  return joints;
}

std::vector<Node> BasisTree::top_down() const {
  std::vector<Node> order(root_);
  std::iota(order.begin(), order.end(), 0);
  return bucket_sort<Node>(order, root_, [this](Node node) { return root_ - nodes_[node].size; })
      .items;
}

std::vector<TreeTour::Limb> BasisTree::limbs() const {
  std::vector<TreeTour::Limb> limbs;
  limbs.reserve(root_);
  for (const Node node : top_down())
    limbs.push_back({node, nodes_[node].parent, nodes_[node].size});
  return limbs;
}

void BasisTree::set_potentials(std::span<const Ticks> cost_above) {
  for (const Node node : top_down()) {
    const Ticks step = node < rows_ ? cost_above[node] : -cost_above[node];
    tour_.set_potential(node, tour_.potential(nodes_[node].parent) + step);
  }
}

// Flow goes down from the apex to the tail, and up from the head. It drains the arcs above rows on
// the first path and above columns on the second. Of those that run dry together, the last one met
// from the apex must leave, to keep the tree strongly feasible.
BasisTree::Cycle BasisTree::trace_cycle(Node tail, Node head) {
  constexpr Units kUnbounded = std::numeric_limits<Units>::max();
  Node* tail_end = tail_path_.data();
  Node* head_end = head_path_.data();
  while (tail != head) {
    if (nodes_[tail].size < nodes_[head].size) {
      *tail_end++ = std::exchange(tail, nodes_[tail].parent);
    } else {
      *head_end++ = std::exchange(head, nodes_[head].parent);
    }
  }
  const std::span<const Node> tail_path(tail_path_.data(), tail_end);
  const std::span<const Node> head_path(head_path_.data(), head_end);

  // Rows and columns take turns along a path.
  Cycle cycle{tail_path, head_path, false, 0, kUnbounded};
  for (Index at = !tail_path.empty() && tail_path[0] >= rows_ ? 1 : 0; at < std::ssize(tail_path);
       at += 2) {
    const Units room = nodes_[tail_path[at]].flow;
    cycle.cut = room < cycle.flow ? at : cycle.cut;
    cycle.flow = std::min(cycle.flow, room);
  }
  Index head_cut = -1;
  for (Index at = !head_path.empty() && head_path[0] < rows_ ? 1 : 0; at < std::ssize(head_path);
       at += 2) {
    const Units room = nodes_[head_path[at]].flow;
    head_cut = room <= cycle.flow ? at : head_cut;
    cycle.flow = std::min(cycle.flow, room);
  }
  return head_cut < 0 ? cycle : Cycle{tail_path, head_path, true, head_cut, cycle.flow};
}

void BasisTree::send_up(std::span<const Node> path, Units flow, Node growth) {
  if (!path.empty() && path[0] >= rows_) flow = -flow;
  for (const Node node : path) {
    nodes_[node].flow += flow;
    nodes_[node].size += growth;
    flow = -flow;
  }
}

void BasisTree::pivot(Node tail, Node head, Ticks reduced_cost, double cost) {
  const auto [tail_path, head_path, cut_above_head, cut, flow] = trace_cycle(tail, head);
  const std::span<const Node> near = cut_above_head ? head_path : tail_path;
  const std::span<const Node> stem = near.first(cut + 1);
  const Node outside = cut_above_head ? tail : head;
  const Node moved = nodes_[stem.back()].size;
  const Units up_near = cut_above_head ? flow : -flow;
  send_up(stem, up_near, 0);
  send_up(near.subspan(cut + 1), up_near, -moved);
  send_up(cut_above_head ? tail_path : head_path, -up_near, moved);

  // The stem turns over, so each of its nodes takes the arc that was above the one before.
  Joint carried{outside, moved, flow};
  for (const Node node : stem) {
    const Joint old = std::exchange(nodes_[node], carried);
    carried = {node, moved - old.size, old.flow};
    std::swap(cost, arc_cost_[node]);
  }
  tour_.move(stem, outside, cut_above_head ? -reduced_cost : reduced_cost, moved > root_ / 2);
}

}  // namespace longgrain::ot
