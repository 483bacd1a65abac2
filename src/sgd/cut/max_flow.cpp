#include "sgd/cut/max_flow.hpp"

#include <algorithm>
#include <numeric>

namespace longgrain::sgd::cut {

MaxFlow::MaxFlow(const Graph& graph, Monitor& monitor)
    : monitor_(monitor),
      nodes_(graph.nodes),
      first_arc_(nodes_ + 1),
      arc_of_edge_(graph.edges.size()),
      arcs_(2 * graph.edges.size()),
      excess_(nodes_),
      height_(nodes_) {
  for (const Edge& edge : graph.edges) {
    ++first_arc_[edge.u + 1];
    ++first_arc_[edge.v + 1];
  }
  std::partial_sum(first_arc_.begin(), first_arc_.end(), first_arc_.begin());
  next_arc_ = first_arc_;
  for (Index at = 0; at < std::ssize(graph.edges); ++at) {
    monitor_.poll_every(kTurnsPerPoll, at);
    const Edge& edge = graph.edges[at];
    const Position forward = arc_of_edge_[at] = next_arc_[edge.u]++;
    const Position backward = next_arc_[edge.v]++;
    arcs_[forward] = {0, edge.v, backward};
    arcs_[backward] = {0, edge.u, forward};
  }
}

void MaxFlow::clear() {
  std::ranges::fill(excess_, 0);
  supply_ = 0;
}

void MaxFlow::add_supply(Node node, Units units) {
  excess_[node] += units;
  supply_ += std::max<Units>(units, 0);
}

double MaxFlow::delivered() const {
  Excess sent = supply_;
  for (const Excess excess : excess_) sent -= std::max<Excess>(excess, 0);
  return static_cast<double>(std::max<Excess>(sent, 0));
}

void MaxFlow::set_edge(Index edge, Units capacity, Units flow) {
  Arc& forward = arcs_[arc_of_edge_[edge]];
  Arc& backward = arcs_[forward.reverse];
  forward.room = capacity - flow;
  backward.room = capacity + flow;
  if (flow == 0) return;
  excess_[forward.head] += flow;
  excess_[backward.head] -= flow;
}

// Heights drift far below the true distances, so they are measured again whenever pushing has done
// about as much work as measuring does. The last measurement is the proof: it finds no path from
// any excess to any demand.
bool MaxFlow::run() {
  const Index period = nodes_ + (std::ssize(arcs_) / 2);
  for (measure_heights(); !waiting_.empty(); measure_heights()) {
    if (monitor_.out_of_time()) return false;
    for (Index work = 0, turn = 0; work < period && !waiting_.empty();) {
      wave_.swap(waiting_);
      waiting_.clear();
      for (const Node node : wave_) {
        monitor_.poll_every(kTurnsPerPoll, ++turn);
        work += discharge(node);
      }
    }
  }
  return true;
}

// A search backwards from all demand. It lists the nodes with excess that it reaches.
void MaxFlow::measure_heights() {
  monitor_.poll();
  wave_.clear();
  waiting_.clear();
  for (Node node = 0; node < nodes_; ++node) {
    height_[node] = excess_[node] < 0 ? 0 : nodes_;
    if (excess_[node] < 0) wave_.push_back(node);
  }
  for (Index at = 0; at < std::ssize(wave_); ++at) {
    monitor_.poll_every(kTurnsPerPoll, at);
    const Node node = wave_[at];
    if (excess_[node] > 0) waiting_.push_back(node);
    for (Position place = first_arc_[node]; place < first_arc_[node + 1]; ++place) {
      const Arc& arc = arcs_[place];
      if (height_[arc.head] < nodes_ || arcs_[arc.reverse].room == 0) continue;
      height_[arc.head] = height_[node] + 1;
      wave_.push_back(arc.head);
    }
  }
  next_arc_ = first_arc_;
  std::ranges::reverse(waiting_);  // From the farthest, so that excess gathers as it goes.
}

// Pushes downhill, and raises the node if excess is left. Returns the work done.
Index MaxFlow::discharge(Node node) {
  const Position end = first_arc_[node + 1];
  for (Position& place = next_arc_[node]; place < end; ++place) {
    Arc& arc = arcs_[place];
    if (arc.room == 0 || height_[arc.head] >= height_[node]) continue;
    const auto units = static_cast<Units>(std::min<Excess>(excess_[node], arc.room));
    arc.room -= units;
    arcs_[arc.reverse].room += units;
    Excess& received = excess_[arc.head];
    if (received <= 0 && received + units > 0) waiting_.push_back(arc.head);
    received += units;
    excess_[node] -= units;
    if (excess_[node] == 0) return 1;
  }
  Node lowest = nodes_ - 1;
  for (Position place = first_arc_[node]; place < end; ++place) {
    if (arcs_[place].room > 0) lowest = std::min(lowest, height_[arcs_[place].head]);
  }
  height_[node] = lowest + 1;
  next_arc_[node] = first_arc_[node];
  if (height_[node] < nodes_) waiting_.push_back(node);
  return 1 + static_cast<Index>(end - first_arc_[node]);
}

}  // namespace longgrain::sgd::cut
