#pragma once

#include "longgrain/ot/points.hpp"
#include "ot/kernels/tree_search.hpp"
#include "ot/points/cloud.hpp"

namespace longgrain::ot {

// Costs that are the distances from the points of `x` to those of `y`.
struct CloudPair {
  Cloud x;
  Cloud y;
  Norm norm;
};

Norm norm_of(Metric metric);

// The checks that `read_clouds` makes. A coordinate's size must be under the limit.
void check_cloud_shapes(Index x_points, Index x_dimensions, Index y_points, Index y_dimensions);
void check_point(std::span<const double> point, Metric metric, const char* name, Index row);
double coordinate_limit(Metric metric);

// Checks and copies the caller's points. The cosine becomes a squared distance between directions.
CloudPair read_clouds(MatrixView<double> x, MatrixView<double> y, Metric metric);

}  // namespace longgrain::ot
