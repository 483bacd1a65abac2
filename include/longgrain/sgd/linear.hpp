// Linear models. With scores z_i = W'x_i + b, they minimise
//
//   sum_i weight_i loss(z_i, y_i) + l2 / 2 |W|^2 + l1 |W|_1.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <stdexcept>
#include <variant>
#include <vector>

#include "longgrain/base/matrix_view.hpp"
#include "longgrain/base/sparse_view.hpp"
#include "longgrain/sgd/engine.hpp"

namespace longgrain::sgd {

/// The loss of a score z against a label y.
enum class Loss : std::uint8_t {
  kLogistic,      ///< log(1 + exp(-y z)), for y of -1 or 1.
  kHinge,         ///< max(0, 1 - y z), for y of -1 or 1.
  kSquaredHinge,  ///< Its square.
  kSquared,       ///< (z - y)^2 / 2.
  kMultinomial,   ///< log sum_k exp(z_k) - z_y, for y from 0 to `classes` - 1.
};

/// Whether a model has an intercept, and whether the penalty covers it.
enum class Intercept : std::uint8_t {
  kNone,
  kFree,
  kPenalised,  ///< As the weight of a feature that is `intercept_scaling` in every row.
};

/// The method by which `fit` solves.
enum class Solver : std::uint8_t {
  kAuto,     ///< kDual with an L2 penalty and else kSaga. Newton's method takes over if they crawl.
  kHogwild,  ///< Plain SGD. It gets near the optimum, and stops as `minimize` does.
  kDual,     ///< Dual coordinate descent.
  kSaga,     ///< Sparse proximal SAGA, for all losses but the hinge.
};

/// The features, with a row for each sample. A sparse row may list its columns in any order, but
/// each only once.
using Samples = std::variant<SparseView<double, std::int32_t>, SparseView<double, std::int64_t>,
                             SparseView<float, std::int32_t>, SparseView<float, std::int64_t>,
                             MatrixView<double>, MatrixView<float>>;

/// Thrown for a sparse row that lists a column twice, so that a caller can add up and try again.
class RepeatedEntry : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

/// The weights W and the intercepts b.
struct LinearModel {
  /// Features x outputs, row by row. kMultinomial has an output for each class, and the rest one.
  std::vector<double> weights;
  std::vector<double> intercepts;  ///< One for each output.
};

/// The objective of a linear model, and how to solve it. `tol` is the duality gap, relative to the
/// objective, at which to stop: by default 1e-6, or rounding error where that takes only
/// milliseconds. `step` and `decay` are for kHogwild.
struct LinearOptions : Options {
  Loss loss = Loss::kLogistic;
  int classes = 0;  ///< For kMultinomial.
  double l2 = 1;
  double l1 = 0;
  Intercept intercept = Intercept::kFree;
  double intercept_scaling = 1;
  Solver solver = Solver::kAuto;
  std::span<const double> sample_weights;  ///< Empty for all ones.
  const LinearModel* warm_start = nullptr;
};

/// A fitted linear model, and how near to the optimum it is.
struct LinearResult : Report {
  LinearModel model;
  /// The objective minus a proven lower bound. With no penalty there is no useful bound, and the
  /// solve stops on `residual` instead.
  double gap = 0;
  /// The largest violation of a condition for the optimum, over the size that its terms have at the
  /// best constant model.
  double residual = 0;
  /// Whether kIterationLimit stands for a standstill, which more iterations would not cure.
  bool stalled = false;
};

/// Fits a linear model, by default to the optimum. Throws Diverged if the objective overflows.
[[nodiscard]] LinearResult fit(const Samples& x, std::span<const double> y,
                               const LinearOptions& options = {});

/// A model that learns from a stream, and all that it remembers. It starts empty.
struct OnlineModel {
  LinearModel model;
  std::vector<double> feature_sums;  ///< What sets the step sizes. Empty before the first batch.
  double weight_seen = 0;
};

/// One epoch of SGD over a batch, with a step size for each weight. `l2` and `l1` are those of the
/// whole stream so far. The report's objective is the batch's loss. If it throws, `online` is as it
/// was.
Report fit_batch(const Samples& x, std::span<const double> y, OnlineModel& online,
                 const LinearOptions& options = {});

}  // namespace longgrain::sgd
