#include "ot/plan/max_flow.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "base/text.hpp"

namespace longgrain::ot {

MaxFlow::MaxFlow(const Masses& masses, Index expected_pairs)
    : rows_(static_cast<Node>(masses.rows.units.size())), excess_(masses.rows.units) {
  for (const Units units : masses.columns.units) excess_.push_back(-units);
  pairs_.reserve(expected_pairs);
  capacities_.reserve(expected_pairs);
}

void MaxFlow::add(Shipment shipment, Units capacity) {
  shipment.units =
      std::min({shipment.units, capacity, spare(shipment.row), lacking(shipment.column)});
  excess_[shipment.row] -= shipment.units;
  excess_[rows_ + shipment.column] += shipment.units;
  pairs_.push_back(shipment);
  capacities_.push_back(capacity);
}

Units MaxFlow::unplaced() const { return std::reduce(excess_.begin(), excess_.begin() + rows_); }

void MaxFlow::index_pairs() {
  if (pairs_.size() > std::numeric_limits<std::uint32_t>::max()) {
    reject("the plan would have ", pairs_.size(), " pairs, but may have at most 2^32");
  }
  start_.assign(nodes() + 1, 0);
  for (const Shipment& pair : pairs_) {
    ++start_[pair.row + 1];
    ++start_[rows_ + pair.column + 1];
  }
  std::partial_sum(start_.begin(), start_.end(), start_.begin());
  cursor_ = start_;
  incident_.resize(2 * pairs_.size());
  for (std::uint32_t pair = 0; pair < pairs_.size(); ++pair) {
    const Node row = pairs_[pair].row;
    const Node column = rows_ + pairs_[pair].column;
    incident_[cursor_[row]++] = {pair, column};
    incident_[cursor_[column]++] = {pair, row};
  }
}

// Returns the nodes that have a way down, nearest first.
std::vector<Node> MaxFlow::measure_distances() {
  cursor_ = start_;
  distance_.assign(nodes(), nodes());
  std::vector<Node> queue;
  for (Node node = rows_; node < nodes(); ++node) {
    if (excess_[node] >= 0) continue;
    distance_[node] = 0;
    queue.push_back(node);
  }
  for (std::size_t head = 0; head < queue.size(); ++head) {
    const Node node = queue[head];
    for (const auto [pair, sender] : incident(node)) {
      if (distance_[sender] < nodes() || !can_send(pair, sender)) continue;
      distance_[sender] = distance_[node] + 1;
      queue.push_back(sender);
    }
  }
  return queue;
}

void MaxFlow::send(Node from, Link link) {
  const auto [pair, to] = link;
  const Units units = std::min(excess_[from], room(pair, from));
  pairs_[pair].units += from < rows_ ? units : -units;
  excess_[from] -= units;
  excess_[to] += units;
}

// Sends the node's excess downhill, raising the node when it must. Returns the pairs looked at.
Index MaxFlow::discharge(Node node, std::vector<Node>& activated) {
  Index work = 0;
  for (; excess_[node] > 0 && distance_[node] < nodes(); ++work) {
    if (cursor_[node] == start_[node + 1]) {
      Node lowest = nodes() - 1;
      for (const auto [pair, receiver] : incident(node)) {
        if (distance_[receiver] < lowest && can_send(pair, node)) lowest = distance_[receiver];
      }
      distance_[node] = lowest + 1;
      cursor_[node] = start_[node];
      continue;
    }
    const auto [pair, receiver] = incident_[cursor_[node]];
    if (distance_[receiver] + 1 != distance_[node] || !can_send(pair, node)) {
      ++cursor_[node];
      continue;
    }
    const bool was_idle = excess_[receiver] <= 0;
    send(node, {pair, receiver});
    if (was_idle && excess_[receiver] > 0) activated.push_back(receiver);
  }
  return work;
}

void MaxFlow::run(Monitor& monitor) {
  index_pairs();
  std::vector<Node> active;
  std::vector<Node> activated;
  for (Node row = 0; row < rows_; ++row) {
    if (excess_[row] > 0) active.push_back(row);
  }
  const Index work_per_measure = std::ssize(pairs_) + nodes();
  for (Index work = work_per_measure; !active.empty(); active.swap(activated)) {
    if (work >= work_per_measure) {
      monitor.poll();
      // From the farthest node inward, so that the excesses along a long path travel as one.
      active = measure_distances();
      std::ranges::reverse(active);
      work = 0;
    }
    activated.clear();
    for (const Node node : active) work += discharge(node, activated);
  }
  // What is stuck in a column goes back to the rows that sent it.
  for (Node column = rows_; column < nodes(); ++column) {
    for (const Link link : incident(column)) {
      if (excess_[column] > 0) send(column, link);
    }
  }
}

std::vector<bool> MaxFlow::reachable() const {
  std::vector<bool> reached(nodes());
  std::vector<Node> queue;
  for (Node row = 0; row < rows_; ++row) {
    reached[row] = excess_[row] > 0;
    if (reached[row]) queue.push_back(row);
  }
  for (std::size_t head = 0; head < queue.size(); ++head) {
    const Node node = queue[head];
    for (const auto [pair, receiver] : incident(node)) {
      if (reached[receiver] || !can_send(pair, node)) continue;
      reached[receiver] = true;
      queue.push_back(receiver);
    }
  }
  return reached;
}

Blocked MaxFlow::blocked() const {
  const std::vector<bool> reached = reachable();
  const auto first_column = reached.begin() + rows_;
  return {{reached.begin(), first_column}, {first_column, reached.end()}, unplaced()};
}

std::vector<Shipment> MaxFlow::shipments() const {
  std::vector<Shipment> used = pairs_;
  std::erase_if(used, [](const Shipment& pair) { return pair.units == 0; });
  return used;
}

}  // namespace longgrain::ot
