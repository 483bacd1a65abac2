#include "sgd/cut/graph.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "base/resources.hpp"
#include "base/sparse_checks.hpp"
#include "base/summation.hpp"

namespace longgrain::sgd::cut {
namespace {

constexpr Index kMostItems = std::numeric_limits<Node>::max() - 1;
constexpr double kMostWeight = 1e307;

// Calls visit(row, column, weight) for each entry off the diagonal that is not 0.
template <class Matrix, class Visit>
void for_each_entry(const Matrix& matrix, Monitor& monitor, const Visit& visit) {
  for (Node row = 0; row < matrix.rows; ++row) {
    for (Index at = matrix.row_start[row]; at < matrix.row_start[row + 1]; ++at) {
      monitor.poll_every(kTurnsPerPoll, at);
      const Index column = matrix.column[at];
      const double weight = matrix.value[at];
      if (column < 0 || column >= matrix.columns) {
        reject("row ", row, " of graph has column ", column, ", but there are ", matrix.columns);
      }
      if (column == row || weight == 0) continue;
      if (weight < 0 || !std::isfinite(weight)) {
        reject("graph[", row, ", ", column, "] is ", weight, ", but must be finite and at least 0");
      }
      visit(row, static_cast<Node>(column), weight);
    }
  }
}

// The entries, in order of their lower ends.
template <class Matrix>
std::vector<Edge> list_entries(const Matrix& matrix, Monitor& monitor) {
  check_row_starts(matrix, "graph");
  const Index stored = matrix.row_start.back();
  if (matrix.rows != matrix.columns) {
    reject("graph is ", matrix.rows, " x ", matrix.columns, ", but must be square");
  }
  if (std::max(matrix.rows, stored) > kMostItems) {
    reject("graph has ", matrix.rows, " nodes and ", stored, " entries, but the limit of each is ",
           kMostItems);
  }
  require_memory(64.0 * static_cast<double>(matrix.rows + stored), "the cut",
                 "use a smaller graph");
  std::vector<Index> next(matrix.rows + 1);
  for_each_entry(matrix, monitor, [&](Node u, Node v, double) { ++next[std::min(u, v) + 1]; });
  std::partial_sum(next.begin(), next.end(), next.begin());
  std::vector<Edge> entries(next.back());
  for_each_entry(matrix, monitor, [&](Node u, Node v, double weight) {
    entries[next[std::min(u, v)]++] = {u, v, weight};
  });
  return entries;
}

// A symmetric matrix that was computed, perhaps in single precision, is only nearly symmetric.
double one_weight(Node u, Node v, double above, double below) {
  constexpr double kRounding = 1e-6;
  if (above == 0 || below == 0) return above + below;
  if (std::abs(above - below) > kRounding * above) {
    reject("graph[", u, ", ", v, "] is ", above, " and graph[", v, ", ", u, "] is ", below,
           ", but an edge has one weight; for a directed graph, pass graph + graph.T");
  }
  return above + ((below - above) / 2);
}

}  // namespace

Graph to_graph(const AnySparseView& matrix, Monitor& monitor) {
  const std::vector<Edge> entries =
      std::visit([&](const auto& view) { return list_entries(view, monitor); }, matrix);
  Graph graph{std::visit([](const auto& view) { return static_cast<Node>(view.rows); }, matrix)};
  std::vector<double> above(graph.nodes);  // Of one node at a time, by the other end.
  std::vector<double> below(graph.nodes);
  double total = 0;
  for (Index first = 0, last = 0; first < std::ssize(entries); first = last) {
    const Node u = std::min(entries[first].u, entries[first].v);
    for (; last < std::ssize(entries) && std::min(entries[last].u, entries[last].v) == u; ++last) {
      const Edge& entry = entries[last];
      (entry.u == u ? above[entry.v] : below[entry.u]) += entry.weight;
    }
    for (Index at = first; at < last; ++at) {
      monitor.poll_every(kTurnsPerPoll, at);
      const Node v = std::max(entries[at].u, entries[at].v);
      const double weight =
          one_weight(u, v, std::exchange(above[v], 0), std::exchange(below[v], 0));
      if (weight > 0) graph.edges.push_back({u, v, weight});
      total += weight;
    }
  }
  if (std::isnan(total) || total > kMostWeight) {
    reject("the weights of graph add up to more than ", kMostWeight, "; scale them down");
  }
  return graph;
}

Labels to_fixed_labels(std::span<const std::vector<std::int64_t>> terminals, Node nodes) {
  if (terminals.size() < 2) reject("a cut needs at least 2 terminals, but got ", terminals.size());
  Labels fixed(nodes, kFree);
  for (Label label = 0; label < std::ssize(terminals); ++label) {
    if (terminals[label].empty()) reject("terminals[", label, "] is empty, but must have a node");
    for (const Index node : terminals[label]) {
      if (node < 0 || node >= nodes) {
        reject("terminals[", label, "] has node ", node, ", but the graph's ", nodes,
               " nodes count from 0");
      }
      if (fixed[node] != kFree && fixed[node] != label) {
        reject("node ", node, " is in both terminals[", fixed[node], "] and terminals[", label,
               "]");
      }
      fixed[node] = label;
    }
  }
  return fixed;
}

double cut_weight(std::span<const Edge> edges, std::span<const Label> labels) {
  AccurateSum sum;
  for (const Edge& edge : edges) {
    if (labels[edge.u] != labels[edge.v]) sum.add(edge.weight);
  }
  return sum.value();
}

}  // namespace longgrain::sgd::cut
