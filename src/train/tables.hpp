// What a Topology holds.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/index.hpp"
#include "longgrain/train/topology.hpp"

namespace longgrain::train {

// Lists of ranks, end to end.
struct Lists {
  std::vector<int> ranks;
  std::vector<int> starts{0};

  [[nodiscard]] int size() const { return static_cast<int>(starts.size()) - 1; }
  [[nodiscard]] std::span<const int> operator[](int list) const {
    return {ranks.data() + starts[list], ranks.data() + starts[list + 1]};
  }
  void add(std::span<const int> more) { ranks.insert(ranks.end(), more.begin(), more.end()); }
  void close() { starts.push_back(static_cast<int>(ranks.size())); }
};

// One step's matrix: a partition into groups that average uniformly, or else its entries off the
// diagonal.
struct Phase {
  Lists groups;
  std::vector<int> group_of;

  Lists sources;                // By rank.
  std::vector<double> weights;  // Beside sources.ranks.
  Lists targets;

  static Phase of_groups(Lists groups);
  [[nodiscard]] bool grouped() const { return !group_of.empty(); }
  void mix(std::vector<double>& values) const;
  void mix_transposed(std::vector<double>& values) const;
};

struct Topology::Tables {
  TopologyKind kind;
  int workers;
  std::vector<Phase> phases;

  // Throws for a negative step.
  [[nodiscard]] const Phase& at(Index step) const;
};

// `nodes` lists the ranks of each node.
std::vector<Phase> named_phases(TopologyKind kind, const Lists& nodes);
std::vector<Phase> matrix_phases(std::span<const MatrixView<double>> matrices, const Lists& nodes);

}  // namespace longgrain::train
