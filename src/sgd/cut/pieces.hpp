#pragma once

#include <vector>

#include "sgd/cut/graph.hpp"

namespace longgrain::sgd::cut {

// A connected set of free nodes: a problem of its own. It numbers its nodes from 0, and also its
// labels, which are those of the terminals that it touches.
struct Piece {
  std::vector<Node> nodes;
  std::vector<Label> labels;
  std::vector<Edge> edges;
  std::vector<Edge> ties;  // From node u to the terminal with label v.
  double lower_bound = 0;

  // The numbers in its relaxation, and the work of a step on them.
  [[nodiscard]] Index size() const {
    return (std::ssize(nodes) + std::ssize(edges)) * std::ssize(labels);
  }

  [[nodiscard]] double cut_weight(std::span<const Label> chosen) const;

  // Between the graph's labels and the piece's. One that the piece lacks becomes its first, which
  // never makes the cut heavier.
  [[nodiscard]] Labels take(const Labels& whole) const;
  void give(const Labels& chosen, Labels& whole) const;
};

std::vector<Piece> split_into_pieces(const Graph& graph, const Labels& fixed, Monitor& monitor);

}  // namespace longgrain::sgd::cut
