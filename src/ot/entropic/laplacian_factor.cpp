#include "ot/entropic/laplacian_factor.hpp"

#include <algorithm>
#include <utility>

#include "base/scramble.hpp"

namespace longgrain::ot::entropic {
namespace {

struct Neighbour {
  Node node;
  double weight;
};

// A multigraph that gives up its nodes in order of least degree.
class ShrinkingGraph {
 public:
  ShrinkingGraph(Index nodes, std::span<const Edge> edges)
      : head_(nodes, -1), degree_(nodes), slot_(nodes, -1), queues_(kLastQueue + 1) {
    links_.reserve(6 * edges.size());
    for (const Edge& edge : edges) join(edge);
    for (Node node = 0; node < nodes; ++node) enqueue(node);
  }

  void join(const Edge& edge) {
    for (const auto& [from, to] : {std::pair{edge.from, edge.to}, std::pair{edge.to, edge.from}}) {
      links_.push_back({std::exchange(head_[from], std::ssize(links_)), to, edge.weight});
      ++degree_[from];
    }
  }

  // To be called when a node's degree has changed. Its older places in the queues go stale.
  void enqueue(Node node) {
    queues_[queue_of(node)].push_back(node);
    lowest_ = std::min(lowest_, queue_of(node));
  }

  // Removes the next node, and lists its neighbours with parallel edges merged.
  Node remove_next(std::vector<Neighbour>& neighbours) {
    const Node node = dequeue();
    degree_[node] = kRemoved;
    neighbours.clear();
    for (Index at = head_[node]; at >= 0; at = links_[at].next) {
      const Link& link = links_[at];
      if (degree_[link.to] == kRemoved) continue;
      --degree_[link.to];
      if (slot_[link.to] < 0) {
        slot_[link.to] = static_cast<Node>(neighbours.size());
        neighbours.push_back({link.to, 0});
      }
      neighbours[slot_[link.to]].weight += link.weight;
    }
    for (const Neighbour& neighbour : neighbours) slot_[neighbour.node] = -1;
    return node;
  }

 private:
  static constexpr Index kRemoved = -1;
  static constexpr Index kLastQueue = 255;

  struct Link {
    Index next;
    Node to;
    double weight;
  };

  [[nodiscard]] Index queue_of(Node node) const { return std::min(degree_[node], kLastQueue); }

  Node dequeue() {
    while (true) {
      while (queues_[lowest_].empty()) ++lowest_;
      const Node node = queues_[lowest_].back();
      queues_[lowest_].pop_back();
      if (queue_of(node) == lowest_) return node;
    }
  }

  std::vector<Link> links_;
  std::vector<Index> head_;
  std::vector<Index> degree_;
  std::vector<Node> slot_;
  std::vector<std::vector<Node>> queues_;
  Index lowest_ = 0;
};

}  // namespace

LaplacianFactor::LaplacianFactor(std::span<const Edge> edges, std::vector<double> diagonal,
                                 Monitor& monitor) {
  ShrinkingGraph graph(std::ssize(diagonal), edges);
  std::vector<Neighbour> neighbours;
  std::vector<double> heavier;  // heavier[k] is the weight of neighbours k and later.
  while (pivots_.size() < diagonal.size()) {
    monitor.poll_every(1024, std::ssize(pivots_));
    const Node node = graph.remove_next(neighbours);
    std::ranges::sort(neighbours, {}, &Neighbour::weight);
    const Index count = std::ssize(neighbours);
    heavier.assign(count + 1, 0);
    for (Index k = count - 1; k >= 0; --k) heavier[k] = heavier[k + 1] + neighbours[k].weight;
    const double inverse = 1 / (heavier[0] + diagonal[node]);
    for (Index k = 0; k < count; ++k) {
      const double fraction = neighbours[k].weight * inverse;
      neighbour_.push_back(neighbours[k].node);
      fraction_.push_back(fraction);
      diagonal[neighbours[k].node] += fraction * diagonal[node];
      if (k + 1 == count) break;
      // One edge, to a heavier neighbour drawn by weight, stands for the edges to all of them.
      const double draw = scrambled_fraction(fraction_.size()) * heavier[k + 1];
      const auto beyond = std::partition_point(heavier.begin() + k + 2, heavier.end() - 1,
                                               [&](double weight) { return weight > draw; });
      const Node partner = neighbours[beyond - heavier.begin() - 1].node;
      graph.join({neighbours[k].node, partner, fraction * heavier[k + 1]});
    }
    for (const Neighbour& neighbour : neighbours) graph.enqueue(neighbour.node);
    pivots_.push_back({node, inverse, std::ssize(neighbour_)});
  }
}

void LaplacianFactor::solve(std::span<double> x) const {
  Index at = 0;
  for (const Pivot& pivot : pivots_) {
    const double own = x[pivot.node];
    for (; at < pivot.end; ++at) x[neighbour_[at]] += fraction_[at] * own;
  }
  for (Index k = std::ssize(pivots_) - 1; k >= 0; --k) {
    double own = x[pivots_[k].node] * pivots_[k].inverse;
    for (at = k > 0 ? pivots_[k - 1].end : 0; at < pivots_[k].end; ++at) {
      own += fraction_[at] * x[neighbour_[at]];
    }
    x[pivots_[k].node] = own;
  }
}

}  // namespace longgrain::ot::entropic
