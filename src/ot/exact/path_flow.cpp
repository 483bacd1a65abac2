#include "ot/exact/path_flow.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "base/summation.hpp"

namespace longgrain::ot {
namespace {

// In ticks, of which the cost scale is 2^42. Sums of a few of these cannot overflow.
constexpr int kScaleBits = 42;
constexpr Ticks kLongestPath = Ticks{1} << 55;
constexpr Ticks kLargestPotential = Ticks{1} << 58;
constexpr double kDearestArc = 0x1p60;  // No potentials in range can make it tight.

}  // namespace

PathFlow::PathFlow(const Problem& problem, Units quantum, Potentials centre, double cost_scale,
                   double tie)
    : rows_(static_cast<Node>(problem.rows())),
      quantum_(quantum),
      share_(problem.share(quantum)),
      centre_(std::move(centre)),
      ticks_per_cost_(std::ldexp(1.0, kScaleBits - std::ilogb(cost_scale))),
      tie_(tie),
      searches_left_(static_cast<int>(4 * std::cbrt(problem.rows() + problem.columns()))),
      vertices_(problem.rows() + problem.columns()) {
  for (const Marginal* side : {&problem.masses->rows, &problem.masses->columns}) {
    for (const Units units : side->units) masses_.push_back(static_cast<Quanta>(units / quantum));
  }
}

void PathFlow::lay_out(const WorkingSet& set) {
  for (Vertex& vertex : vertices_) vertex.end = 0;
  for (const Arc& arc : set.arcs()) {
    ++vertices_[arc.row].end;
    ++vertices_[rows_ + arc.column].end;
  }
  for (std::int32_t first = 0; Vertex& vertex : vertices_) {
    vertex.first = first;
    first += std::exchange(vertex.end, first);
  }
  edges_.resize(2 * set.arcs().size());
  twin_.resize(edges_.size());
  for (const Arc& arc : set.arcs()) {
    double reduced = less_sum(arc.cost, centre_.u[arc.row], centre_.v[arc.column]);
    if (std::abs(reduced) < tie_) reduced = 0;
    const auto cost =
        static_cast<Ticks>(std::clamp(reduced * ticks_per_cost_, -kDearestArc, kDearestArc));
    const std::int32_t at_row = vertices_[arc.row].end++;
    const std::int32_t at_column = vertices_[rows_ + arc.column].end++;
    edges_[at_row] = {cost, rows_ + arc.column, 0};
    edges_[at_column] = {cost, arc.row, 0};
    twin_[at_row] = at_column;
    twin_[at_column] = at_row;
  }
}

// Gives each row, and then each column, the highest potential that its arcs allow.
void PathFlow::tighten() {
  for (Node node = 0; node < std::ssize(vertices_); ++node) {
    Ticks lowest = kFar;
    for (const Edge& edge : edges_of(node)) {
      lowest = std::min(lowest, edge.cost - vertices_[edge.other].potential);
    }
    if (lowest == kFar) continue;
    in_range_ = in_range_ && std::abs(lowest) < kLargestPotential;
    vertices_[node].potential = std::clamp(lowest, -kLargestPotential, kLargestPotential);
  }
}

void PathFlow::ship(std::int32_t edge, Quanta quanta) {
  for (const std::int32_t at : {edge, twin_[edge]}) {
    edges_[at].flow += quanta;
    vertices_[edges_[at].other].need -= quanta;
  }
}

void PathFlow::load(const WorkingSet& set) {
  lay_out(set);
  tighten();
  for (std::size_t node = 0; node < masses_.size(); ++node) vertices_[node].need = masses_[node];
  for (std::int32_t at = vertices_[rows_].first; const Arc& arc : set.arcs()) {
    const Vertex& row = vertices_[arc.row];
    const Vertex& column = vertices_[rows_ + arc.column];
    if (arc.flow > 0 && edges_[at].cost == row.potential + column.potential) {
      const double room = std::min(row.need, column.need);
      ship(at, static_cast<Quanta>(std::min(std::rint(arc.flow / share_), room)));
    }
    ++at;
  }
}

void PathFlow::begin_at(Node node) {
  vertices_[node].distance = 0;
  vertices_[node].via = -1;
  heap_.push({0, node});
  touched_.push_back(node);
}

// A node that is no farther than this one is settled at once, with no turn in the heap.
void PathFlow::relax(From from, Node node) {
  const Vertex own = vertices_[node];
  const bool any_arc = leads(from, node);
  for (std::int32_t at = own.first; at < own.end; ++at) {
    const Edge& edge = edges_[at];
    if (!any_arc && edge.flow == 0) continue;
    Vertex& next = vertices_[edge.other];
    const Ticks distance = own.distance + (edge.cost - own.potential - next.potential);
    if (distance >= std::min(next.distance, kLongestPath)) continue;
    if (next.distance == kFar) touched_.push_back(edge.other);
    next.distance = distance;
    next.via = at;
    if (distance == own.distance) {
      settled_.push_back(edge.other);
    } else {
      heap_.push({distance, edge.other});
    }
  }
}

// Dijkstra's method from the nodes in the heap, until it has found so many that are short. False if
// it finds none.
bool PathFlow::search(From from, Index targets, Index most_edges, Monitor& monitor) {
  constexpr Index kNodesPerPoll = Index{1} << 16;
  std::size_t useful = 0;
  for (std::size_t done = 0; targets > 0;) {
    if (done == settled_.size()) {
      if (heap_.empty()) break;
      const auto [distance, node] = heap_.pop();
      if (distance != vertices_[node].distance) continue;
      settled_.push_back(node);
    }
    const Node node = settled_[done++];
    if (surplus(from, node) < 0) {
      useful = done;
      --targets;
    }
    most_edges -= vertices_[node].end - vertices_[node].first;
    if (targets == 0 || most_edges < 0) break;
    relax(from, node);
    monitor.poll_every(kNodesPerPoll, static_cast<Index>(done));
  }
  settled_.resize(useful);
  push_back_along_paths(from);
  for (const Node node : touched_) vertices_[node].distance = kFar;
  touched_.clear();
  settled_.clear();
  heap_.clear();
  return useful > 0;
}

// Makes the search's forest tight, and moves each shortage toward its root as far as the flows
// allow. Where paths join, one gets through and the others wait there, nearer than they were.
void PathFlow::push_back_along_paths(From from) {
  for (auto node = settled_.rbegin(); node != settled_.rend(); ++node) {
    Vertex& own = vertices_[*node];
    const Ticks lift = vertices_[settled_.back()].distance - own.distance;
    own.potential += leads(from, *node) ? lift : -lift;
    in_range_ = in_range_ && std::abs(own.potential) < kLargestPotential;
    if (own.via < 0 || surplus(from, *node) >= 0) continue;
    ship(own.via, std::max(own.need, -edges_[own.via].flow));
  }
}

// Most loose ends have a partner close by, and a search from each alone finds it in cache.
void PathFlow::search_nearby(From from, Index most_edges, Monitor& monitor) {
  constexpr Index kSearchesPerPoll = 256;
  for (Index searches = 0, node = 0; node < std::ssize(vertices_) && in_range_; ++node) {
    if (surplus(from, static_cast<Node>(node)) <= 0) continue;
    if (++searches % kSearchesPerPoll == 0 && monitor.exhausted()) return;
    begin_at(static_cast<Node>(node));
    search(from, 1, most_edges, monitor);
  }
}

// The rest must cross the problem. One search from all of them moves them all. It stops at the
// nearer half of the targets, since the others would mostly wait behind those.
bool PathFlow::search_everywhere(From from, Monitor& monitor) {
  Index targets = 0;
  for (Node node = 0; node < std::ssize(vertices_); ++node) {
    if (surplus(from, node) > 0) begin_at(node);
    targets += static_cast<Index>(surplus(from, node) < 0);
  }
  return search(from, (targets + 1) / 2, std::numeric_limits<Index>::max(), monitor);
}

bool PathFlow::run(Monitor& monitor) {
  constexpr Index kNearbySweeps = 3;
  for (Index sweep = 0; is_promising() && unplaced() > 0; ++sweep) {
    if (monitor.exhausted()) return false;
    monitor.count(1);
    const From from = sweep % 2 == 0 ? From::kRows : From::kColumns;
    if (sweep < kNearbySweeps) {
      search_nearby(from, Index{512} << (2 * sweep), monitor);
    } else if (!search_everywhere(from, monitor)) {
      break;
    } else {
      --searches_left_;
    }
  }
  return true;
}

void PathFlow::store(WorkingSet& set) const {
  std::int32_t at = vertices_[rows_].first;
  for (Index j = 0; j < set.columns(); ++j) {
    for (Arc& arc : set.column(j)) arc.flow = share_ * edges_[at++].flow;
  }
}

Potentials PathFlow::potentials() const {
  Potentials result = centre_;
  for (Node node = 0; node < std::ssize(vertices_); ++node) {
    double& potential = node < rows_ ? result.u[node] : result.v[node - rows_];
    potential += static_cast<double>(vertices_[node].potential) / ticks_per_cost_;
  }
  return result;
}

Units PathFlow::unplaced() const {
  Index quanta = 0;
  for (Node node = 0; node < std::ssize(vertices_); ++node) {
    quanta += std::max(surplus(From::kRows, node), 0);
  }
  return quanta * quantum_;
}

}  // namespace longgrain::ot
