#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/monitor.hpp"
#include "base/radix_heap.hpp"
#include "ot/problem.hpp"
#include "ot/working_set.hpp"

namespace longgrain::ot {

// Shortest augmenting paths on a working set, for masses that are a few equal quanta each.
//
// No arc ever has a negative reduced cost, and only those with zero carry flow. So the flow is
// optimal on the set once it meets the masses. As in the simplex, costs are whole ticks from a
// centre, and all arithmetic is exact. Those within `tie` of the centre count as 0.
class PathFlow {
 public:
  PathFlow(const Problem& problem, Units quantum, Potentials centre, double cost_scale,
           double tie = 0);

  // Takes the set's arcs, and as much of their flows as it can keep.
  void load(const WorkingSet& set);

  // Places all the mass that paths of a moderate length can. False if the budget ran out first.
  bool run(Monitor& monitor);

  // Writes the flows to the set that was loaded.
  void store(WorkingSet& set) const;

  [[nodiscard]] Potentials potentials() const;
  [[nodiscard]] double tolerance() const { return tie_ + (4 / ticks_per_cost_); }
  [[nodiscard]] Units unplaced() const;

  // False once the ticks have run out or the searches have proved too slow. It then does no more.
  [[nodiscard]] bool is_promising() const { return in_range_ && searches_left_ > 0; }

 private:
  using Quanta = std::int32_t;
  static constexpr Ticks kFar = Ticks{1} << 62;

  struct Edge {  // Each arc is one at its row and one at its column.
    Ticks cost;
    Node other;
    Quanta flow;
  };

  struct Vertex {  // The rows, then the columns.
    Ticks potential = 0;
    Ticks distance = kFar;
    Quanta need = 0;  // Its mass less its flow.
    std::int32_t first = 0;
    std::int32_t end = 0;
    std::int32_t via = 0;  // The edge by which the search came, or -1 where it began.
  };

  // A search from the rows follows mass forward, and one from the columns follows it backward.
  // Either may leave its own side by any arc, and the other side only by one that has flow.
  enum class From : std::uint8_t { kRows, kColumns };

  [[nodiscard]] bool leads(From from, Node node) const {
    return (node < rows_) == (from == From::kRows);
  }
  [[nodiscard]] Quanta surplus(From from, Node node) const {
    return leads(from, node) ? vertices_[node].need : -vertices_[node].need;
  }
  [[nodiscard]] std::span<Edge> edges_of(Node node) {
    return std::span(edges_).subspan(vertices_[node].first,
                                     vertices_[node].end - vertices_[node].first);
  }

  void lay_out(const WorkingSet& set);
  void tighten();
  void ship(std::int32_t edge, Quanta quanta);
  void search_nearby(From from, Index most_edges, Monitor& monitor);
  bool search_everywhere(From from, Monitor& monitor);
  void begin_at(Node node);
  bool search(From from, Index targets, Index most_edges, Monitor& monitor);
  void relax(From from, Node node);
  void push_back_along_paths(From from);

  Node rows_;
  Units quantum_;
  double share_;  // Of a quantum.
  std::vector<Quanta> masses_;
  Potentials centre_;
  double ticks_per_cost_;
  double tie_;
  bool in_range_ = true;
  int searches_left_;

  std::vector<Vertex> vertices_;
  std::vector<Edge> edges_;  // Those of the columns are in the order of the set's arcs.
  std::vector<std::int32_t> twin_;

  RadixHeap<Node> heap_;
  std::vector<Node> settled_;  // By rising distance.
  std::vector<Node> touched_;
};

}  // namespace longgrain::ot
