// The lightest set of edges whose removal parts some terminals from each other.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "longgrain/base/sparse_view.hpp"
#include "longgrain/sgd/engine.hpp"

namespace longgrain::sgd {

/// The options of `graph_cut`. `tol` is the relative gap at which to stop. An iteration is an
/// epoch, a maximum flow, or a round of the search for a proof.
struct CutOptions : Options {
  std::int64_t epochs = 5;  ///< The most that SGD runs before the exact methods take over.
};

/// A cut, and how near to the lightest it is proved to be.
struct Cut {
  std::vector<std::int32_t> labels;                ///< For each node, the number of its terminal.
  std::vector<std::array<std::int32_t, 2>> edges;  ///< Those that are cut, lower node first.
  double value = 0;                                ///< Their weight.
  double lower_bound = 0;                          ///< No cut weighs less.
  double sgd_value = 0;                            ///< The weight of the cut that SGD found.

  /// The summary and objective are of the whole solve, and the rest is of SGD. The status is
  /// kOptimal if the bound is within 1e-9 of the value, as it is for any two terminals. With more
  /// and no `tol`, kConverged means that the search ended with the gap that the bound shows.
  Report report;
};

/// Finds the lightest edges whose removal parts the terminals from each other. `graph` holds the
/// weights of an undirected graph: each edge in either triangle, or the same in both. The diagonal
/// is ignored. A terminal is a set of nodes that stay together.
[[nodiscard]] Cut graph_cut(const AnySparseView& graph,
                            std::span<const std::vector<std::int64_t>> terminals,
                            const CutOptions& options = {});

}  // namespace longgrain::sgd
