#pragma once

#include <optional>
#include <span>
#include <vector>

#include "longgrain/ot/batch.hpp"
#include "longgrain/ot/points.hpp"

namespace longgrain::ot::cuda {

// A BatchItem whose costs are the distances between two sets of points.
template <class T>
struct PointItem {
  MatrixView<T> x;
  MatrixView<T> y;
  std::span<const double> a;
  std::span<const double> b;
  std::vector<Regulariser> reg;
  std::optional<double> weight_precision;
};

// `ot::solve_batch` on options.device. Each view may lie in its memory or in the host's.
template <class T>
std::vector<Result> solve_batch(std::span<const BatchItem<T>> items, const Options& options);

template <class T>
std::vector<Result> solve_batch(std::span<const PointItem<T>> items, Metric metric,
                                const Options& options);

}  // namespace longgrain::ot::cuda
