// Transport between points, in memory that grows with their number and not with its square.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "longgrain/ot/solve.hpp"

namespace longgrain::ot {

/// The distance between two points, as SciPy's `cdist` defines it.
enum class Metric : std::uint8_t { kSqEuclidean, kEuclidean, kCityblock, kChebyshev, kCosine };

/// The metric of a name: "sqeuclidean", "euclidean", "cityblock", "chebyshev" or "cosine". Throws
/// std::invalid_argument otherwise.
[[nodiscard]] Metric parse_metric(std::string_view name);

/// Solves transport from the rows of `x` to the rows of `y`, as `solve` would on their distances.
/// Of the regularisers, the CPU takes Quadratic, GroupLasso and Entropic, and a device those that
/// `solve` takes there.
[[nodiscard]] Result solve_points(MatrixView<double> x, MatrixView<double> y,
                                  std::span<const double> a = {}, std::span<const double> b = {},
                                  Metric metric = Metric::kSqEuclidean,
                                  const Options& options = {});

}  // namespace longgrain::ot
