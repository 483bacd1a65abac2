// Transport between images or volumes, in memory that grows with their number of cells.
#pragma once

#include <cstdint>
#include <span>

#include "longgrain/ot/points.hpp"

namespace longgrain::ot {

/// The masses of an image or a volume, in C order. The cells lie at whole-number positions, from 0
/// along each axis.
struct GridView {
  std::span<const double> masses;
  std::span<const std::int64_t> shape;
};

/// Solves transport between the cells of two grids with the same number of axes, as `solve_points`
/// would. It is fastest for kSqEuclidean and kCityblock, and does not take kCosine.
[[nodiscard]] Result solve_grid(GridView a, GridView b, Metric metric = Metric::kSqEuclidean,
                                const Options& options = {});

}  // namespace longgrain::ot
