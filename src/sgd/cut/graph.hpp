#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/monitor.hpp"
#include "longgrain/base/sparse_view.hpp"

namespace longgrain::sgd::cut {

using Node = std::int32_t;
using Label = std::int32_t;
using Labels = std::vector<Label>;

constexpr Label kFree = -1;  // Among fixed labels: this node may take any.

struct Edge {
  Node u;
  Node v;
  double weight;
};

// Each edge appears once, with u < v and a weight above 0.
struct Graph {
  Node nodes = 0;
  std::vector<Edge> edges;
};

// Both throw std::invalid_argument for input that breaks the rules of `graph_cut`.
Graph to_graph(const AnySparseView& matrix, Monitor& monitor);
Labels to_fixed_labels(std::span<const std::vector<std::int64_t>> terminals, Node nodes);

double cut_weight(std::span<const Edge> edges, std::span<const Label> labels);

inline constexpr Index kTurnsPerPoll = 4096;  // Of a loop over nodes or edges.

}  // namespace longgrain::sgd::cut
