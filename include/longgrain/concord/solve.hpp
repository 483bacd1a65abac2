// CONCORD: a sparse graph of direct dependencies among p variables. With S their covariance or
// correlation matrix, it finds the symmetric W that minimises
//
//   F(W) = - sum_i log w_ii + tr(W S W) / 2 + l1 sum_{i != j} weight_ij |w_ij| + l2 sum_ij w_ij^2
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "longgrain/base/controls.hpp"
#include "longgrain/base/matrix_view.hpp"
#include "longgrain/base/sparse_view.hpp"
#include "longgrain/base/summary.hpp"
#include "longgrain/comm/communicator.hpp"

namespace longgrain::concord {

/// A covariance or correlation matrix, in place of the samples.
struct Covariance {
  MatrixView<double> matrix;
  std::optional<std::int64_t> samples;  ///< How many it was made from. Extended BIC needs this.
};

/// The input: a row for each sample and a column for each variable, or S itself. Columns are
/// centred.
using Data = std::variant<MatrixView<double>, MatrixView<float>, AnySparseView, Covariance>;

/// A sparse symmetric matrix, with both triangles stored and each row in order.
using Graph = SparseMatrix<double, std::int32_t>;
using GraphView = SparseView<double, std::int32_t>;

/// How products with S are made.
enum class Form : std::uint8_t {
  kAuto,
  kCov,  ///< Makes S once, and shares it among the ranks.
  kObs,  ///< Works from the samples, and holds nothing of size p x p.
};

/// The options of `solve`, `path`, `select` and `score`.
struct Options {
  double l2 = 0;
  /// Symmetric, p x p and at least 0. Infinity forbids an edge. The diagonal is not read.
  std::optional<MatrixView<double>> weights;
  bool standardize = true;        ///< Whether S is the correlation matrix.
  bool isolate_constant = false;  ///< A constant column gets no edges, and is not an error.
  Form form = Form::kAuto;
  std::vector<std::string> names;  ///< Of the columns, for error messages.
  /// `tol` bounds `Result::residual`, and is 1e-8 by default. `max_iter` is for each penalty, and
  /// is 50,000 by default. `time_limit` is for the whole call.
  Controls controls;
  /// If set, the call is collective: each rank passes the same input and gets the whole result.
  comm::Communicator* communicator = nullptr;
  /// With a communicator, each rank passes only its own consecutive rows of the data, which may be
  /// none. Splits number the rows of all ranks together. Each rank still gets the whole result.
  bool sharded = false;
};

/// The columns' means and scales. The model describes (x - mean) / scale.
struct Units {
  std::vector<double> means;
  std::vector<double> scales;  ///< Deviations, with n - 1. They are 1 without `standardize`.
  std::vector<std::int64_t> isolated;  ///< The constant columns.
};

/// The graph at one penalty, and how the solve ended.
struct Result {
  Graph omega;  ///< W
  double l1 = 0;
  double objective = 0;  ///< F, without the terms of isolated columns.
  /// The largest entry of the smallest subgradient, in units of deviations. If the solve was cut
  /// short, it covers only the pairs that were being worked on.
  double residual = 0;
  Units units;
  Summary summary;

  [[nodiscard]] std::int64_t edges() const { return (std::ssize(omega.value) - omega.rows) / 2; }
  [[nodiscard]] Graph precision() const;            ///< w_ij / (scale_i scale_j)
  [[nodiscard]] Graph partial_correlation() const;  ///< -w_ij / sqrt(w_ii w_jj); 1 for i = j.
};

/// Finds the graph at the penalty `l1`. Throws std::invalid_argument for bad input, or if F has no
/// minimum. `warm_start` is the `omega` of a like problem.
[[nodiscard]] Result solve(const Data& data, double l1, const Options& options = {},
                           const std::optional<GraphView>& warm_start = {});

/// Penalties that fall evenly on a log scale, from the least that leaves the graph empty.
struct Ladder {
  int count = 20;
  double last_ratio = 0.1;  ///< Of the last to the first.
};

/// A result for each penalty, in their order. They are solved from the largest down, each from the
/// one before.
[[nodiscard]] std::vector<Result> path(const Data& data, std::span<const double> penalties,
                                       const Options& options = {});
[[nodiscard]] std::vector<Result> path(const Data& data, Ladder ladder = {},
                                       const Options& options = {});

/// The mean log pseudo-likelihood of other data, in their own units. Higher is better. Of the
/// options, only `names`, `controls`, `communicator` and `sharded` matter.
[[nodiscard]] double score(GraphView omega, const Units& units, const Data& data,
                           const Options& options = {});

}  // namespace longgrain::concord
