#pragma once

#include <optional>
#include <span>
#include <vector>

#include "longgrain/ot/solve.hpp"

namespace longgrain::ot {

/// One problem of a batch: the arguments of a `solve`.
template <class T>
struct BatchItem {
  MatrixView<T> cost;
  std::span<const double> a;
  std::span<const double> b;
  std::vector<Regulariser> reg;            ///< Terms of its own, beside those of the options.
  std::optional<double> weight_precision;  ///< Replaces that of the options.
};

/// Solves many problems, of any shapes, with the small ones side by side on the threads.
///
/// `time_limit` is for the whole batch and the other options for each problem. There can be no
/// `warm_start`. An error is that of the first problem to have one, and begins with its position.
[[nodiscard]] std::vector<Result> solve_batch(std::span<const BatchItem<double>> items,
                                              const Options& options = {});
/// The same for float32 costs.
[[nodiscard]] std::vector<Result> solve_batch(std::span<const BatchItem<float>> items,
                                              const Options& options = {});

}  // namespace longgrain::ot
