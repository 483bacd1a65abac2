#include "sgd/cut/pieces.hpp"

#include <algorithm>

#include "base/disjoint_sets.hpp"
#include "base/summation.hpp"

namespace longgrain::sgd::cut {
namespace {

DisjointSets join_free_nodes(const Graph& graph, const Labels& fixed, Monitor& monitor) {
  DisjointSets joined(graph.nodes);
  for (Index at = 0; at < std::ssize(graph.edges); ++at) {
    monitor.poll_every(kTurnsPerPoll, at);
    const Edge& edge = graph.edges[at];
    if (fixed[edge.u] == kFree && fixed[edge.v] == kFree) joined.unite(edge.u, edge.v);
  }
  return joined;
}

Label own_label(const Piece& piece, Label label) {
  const auto found = std::ranges::lower_bound(piece.labels, label);
  if (found == piece.labels.end() || *found != label) return 0;
  return static_cast<Label>(found - piece.labels.begin());
}

void number_labels(Piece& piece) {
  for (const Edge& tie : piece.ties) piece.labels.push_back(tie.v);
  std::ranges::sort(piece.labels);
  piece.labels.erase(std::ranges::unique(piece.labels).begin(), piece.labels.end());
  if (piece.labels.empty()) piece.labels = {0};
  for (Edge& tie : piece.ties) tie.v = own_label(piece, tie.v);
}

}  // namespace

double Piece::cut_weight(std::span<const Label> chosen) const {
  AccurateSum sum;
  sum.add(cut::cut_weight(edges, chosen));
  for (const Edge& tie : ties) {
    if (chosen[tie.u] != tie.v) sum.add(tie.weight);
  }
  return sum.value();
}

Labels Piece::take(const Labels& whole) const {
  Labels chosen;
  chosen.reserve(nodes.size());
  for (const Node node : nodes) chosen.push_back(own_label(*this, whole[node]));
  return chosen;
}

void Piece::give(const Labels& chosen, Labels& whole) const {
  for (std::size_t at = 0; at < nodes.size(); ++at) whole[nodes[at]] = labels[chosen[at]];
}

std::vector<Piece> split_into_pieces(const Graph& graph, const Labels& fixed, Monitor& monitor) {
  DisjointSets joined = join_free_nodes(graph, fixed, monitor);
  std::vector<Piece> pieces;
  std::vector<Node> piece_of(graph.nodes);
  std::vector<Node> place(graph.nodes);
  for (Node node = 0; node < graph.nodes; ++node) {
    if (fixed[node] != kFree) continue;
    const bool lowest = joined.find(node) == node;
    piece_of[node] = lowest ? static_cast<Node>(pieces.size()) : piece_of[joined.find(node)];
    Piece& piece = lowest ? pieces.emplace_back() : pieces[piece_of[node]];
    place[node] = static_cast<Node>(piece.nodes.size());
    piece.nodes.push_back(node);
  }
  for (Index at = 0; at < std::ssize(graph.edges); ++at) {
    monitor.poll_every(kTurnsPerPoll, at);
    auto [u, v, weight] = graph.edges[at];
    if (fixed[u] != kFree) std::swap(u, v);
    if (fixed[u] != kFree) continue;
    Piece& piece = pieces[piece_of[u]];
    if (fixed[v] == kFree) {
      piece.edges.push_back({place[u], place[v], weight});
    } else {
      piece.ties.push_back({place[u], fixed[v], weight});
    }
  }
  for (Piece& piece : pieces) number_labels(piece);
  return pieces;
}

}  // namespace longgrain::sgd::cut
