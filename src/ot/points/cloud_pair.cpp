#include "ot/points/cloud_pair.hpp"

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "ot/pipeline.hpp"

namespace longgrain::ot {
namespace {

constexpr double kLargestCoordinate = 1e140;  // So that sums of squares stay under kLargestCost.

// 1 - cos is the squared distance between the directions, once they have length 1 / sqrt(2).
void scale_for_cosine(std::span<double> point) {
  double largest = 0;
  for (const double coordinate : point) largest = std::max(largest, std::abs(coordinate));
  double squares = 0;
  for (double& coordinate : point) {
    coordinate /= largest;
    squares += coordinate * coordinate;
  }
  for (double& coordinate : point) coordinate /= std::sqrt(2 * squares);
}

Cloud read_cloud(MatrixView<double> points, Metric metric, const char* name) {
  if (points.data == nullptr) reject(name, " has no data");
  Cloud cloud{points.columns, std::vector<double>(points.rows * points.columns)};
  for (Index i = 0; i < points.rows; ++i) {
    const std::span<double> point =
        std::span(cloud.coordinates).subspan(i * points.columns, points.columns);
    for (Index c = 0; c < points.columns; ++c) point[c] = points(i, c);
    check_point(point, metric, name, i);
    if (metric == Metric::kCosine) scale_for_cosine(point);
  }
  return cloud;
}

}  // namespace

void check_cloud_shapes(Index x_points, Index x_dimensions, Index y_points, Index y_dimensions) {
  if (x_dimensions != y_dimensions || x_dimensions < 1) {
    reject("x has ", x_dimensions, " coordinates and y has ", y_dimensions,
           ", but they must have the same, and at least one");
  }
  check_size(x_points, y_points, 0);
}

double coordinate_limit(Metric metric) {
  return metric == Metric::kCosine ? kInfinity : kLargestCoordinate;
}

void check_point(std::span<const double> point, Metric metric, const char* name, Index row) {
  for (Index c = 0; c < std::ssize(point); ++c) {
    if (std::abs(point[c]) < coordinate_limit(metric)) continue;
    reject(name, "[", row, ", ", c, "] is ", point[c], ", but must be finite and under ",
           kLargestCoordinate, " in size");
  }
  if (metric == Metric::kCosine && std::ranges::count(point, 0.0) == std::ssize(point)) {
    reject(name, "[", row, "] is all zeros, but the cosine needs a direction");
  }
}

Norm norm_of(Metric metric) {
  switch (metric) {
    case Metric::kEuclidean:
      return Norm::kEuclidean;
    case Metric::kCityblock:
      return Norm::kCityblock;
    case Metric::kChebyshev:
      return Norm::kChebyshev;
    default:
      return Norm::kSquared;
  }
}

Metric parse_metric(std::string_view name) {
  if (name == "sqeuclidean") return Metric::kSqEuclidean;
  if (name == "euclidean") return Metric::kEuclidean;
  if (name == "cityblock") return Metric::kCityblock;
  if (name == "chebyshev") return Metric::kChebyshev;
  if (name == "cosine") return Metric::kCosine;
  reject("metric is '", name,
         "', but must be one of sqeuclidean, euclidean, cityblock, chebyshev, cosine");
}

CloudPair read_clouds(MatrixView<double> x, MatrixView<double> y, Metric metric) {
  constexpr double kCopies = 4;
  check_cloud_shapes(x.rows, x.columns, y.rows, y.columns);
  require_memory(kCopies * sizeof(double) * static_cast<double>(x.rows + y.rows) *
                     static_cast<double>(x.columns),
                 "the copies of x and y", "use fewer points or coordinates");
  return {read_cloud(x, metric, "x"), read_cloud(y, metric, "y"), norm_of(metric)};
}

}  // namespace longgrain::ot
