// Who averages with whom. In step t, worker i takes x_i <- sum_j W_ij(t) x_j. Every W(t) is doubly
// stochastic, so the mean of the workers never moves.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "longgrain/base/matrix_view.hpp"

namespace longgrain::train {

/// The named topologies, and the kind of any other.
enum class TopologyKind : std::uint8_t {
  kComplete,     ///< Everyone, in every step.
  kRing,         ///< {2k, 2k+1}, then {2k-1, 2k}.
  kExponential,  ///< {i, i XOR 2^p}, for p = 0, 1, ...
  kAer,          ///< Whole nodes pair as in kExponential, half of the pairs in each step.
  kMatrices,     ///< The caller's own.
};

/// A kind's name: "complete", "ring", "exponential", "aer" or "matrices".
std::string_view to_string(TopologyKind kind);

/// The kind that has this name. Throws std::invalid_argument for all but the four named ones.
TopologyKind parse_topology(std::string_view name);

/// One rank's part in one step. The lists leave out the rank itself, except for `group`.
struct Exchange {
  std::vector<int> sends_to;
  std::vector<int> receives_from;
  std::vector<double> weights;  ///< Of `receives_from`.
  double own_weight = 1;

  /// If the step averages uniformly within groups, this rank's group; otherwise empty. Ranks of
  /// one node are adjacent, so that a ring in this order enters each node once.
  std::vector<int> group;

  /// Whether to sum over `group` instead of sending to each peer. A reduce-scatter and an
  /// all-gather send 2 (g - 1) / g models from each of g ranks, where whole copies take g - 1.
  [[nodiscard]] bool reduces() const { return group.size() > 2; }
};

/// A periodic sequence of mixing matrices. It is immutable, and copies share their tables.
class Topology {
 public:
  static constexpr int kMaxWorkers = 1 << 18;
  static constexpr int kMaxMatrixWorkers = 1 << 12;

  /// `nodes[r]` is the node of rank r. Nodes may differ in size, and are taken in increasing order
  /// of their numbers, so number the nodes of one rack consecutively.
  Topology(TopologyKind kind, std::span<const int> nodes);

  /// Each worker on a node of its own.
  Topology(TopologyKind kind, int workers);

  /// Step t uses matrices[t mod count]. Each must be square, with entries >= 0 and rows and columns
  /// that sum to 1 within 1e-6, and together they must connect all ranks. With no `nodes`, each
  /// worker is on its own.
  explicit Topology(std::span<const MatrixView<double>> matrices, std::span<const int> nodes = {});

  [[nodiscard]] TopologyKind kind() const;
  [[nodiscard]] int workers() const;
  [[nodiscard]] int period() const;

  /// Steps count from 0.
  [[nodiscard]] Exchange exchange(std::int64_t step, int rank) const;

  /// Every rank's `Exchange::group`, each once. Empty if the step is not made of groups.
  [[nodiscard]] std::vector<std::vector<int>> groups(std::int64_t step) const;

  /// W(step) values, given one value for each rank.
  [[nodiscard]] std::vector<double> mix(std::int64_t step, std::span<const double> values) const;

  /// W(step), by rows. For at most kMaxMatrixWorkers.
  [[nodiscard]] std::vector<double> matrix(std::int64_t step) const;

  /// The factor by which a step shrinks the distance from the mean, in the worst case over a
  /// period: |W(p-1) ... W(0) - 11'/n|_2 ^ (1/p). It is 0 if one period gives the exact mean.
  [[nodiscard]] double mixing_rate() const;

  struct Tables;  ///< Private to the library.
  [[nodiscard]] const Tables& tables() const { return *tables_; }

 private:
  std::shared_ptr<const Tables> tables_;
};

}  // namespace longgrain::train
