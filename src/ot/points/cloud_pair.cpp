#include "ot/points/cloud_pair.hpp"

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "ot/pipeline.hpp"

namespace longgrain::ot {
namespace {

// 1 - cos is the squared distance between the directions, once they have length 1 / sqrt(2).
void scale_for_cosine(std::span<double> point, const char* name, Index row) {
  double largest = 0;
  for (const double coordinate : point) largest = std::max(largest, std::abs(coordinate));
  if (largest == 0) reject(name, "[", row, "] is all zeros, but the cosine needs a direction");
  double squares = 0;
  for (double& coordinate : point) {
    coordinate /= largest;
    squares += coordinate * coordinate;
  }
  for (double& coordinate : point) coordinate /= std::sqrt(2 * squares);
}

Cloud read_cloud(MatrixView<double> points, Metric metric, const char* name) {
  constexpr double kLargestCoordinate = 1e140;  // So that sums of squares stay under kLargestCost.
  if (points.data == nullptr) reject(name, " has no data");
  Cloud cloud{points.columns, std::vector<double>(points.rows * points.columns)};
  for (Index i = 0; i < points.rows; ++i) {
    const std::span<double> point =
        std::span(cloud.coordinates).subspan(i * points.columns, points.columns);
    for (Index c = 0; c < points.columns; ++c) {
      point[c] = points(i, c);
      if (std::abs(point[c]) < (metric == Metric::kCosine ? kInfinity : kLargestCoordinate))
        continue;
      reject(name, "[", i, ", ", c, "] is ", point[c], ", but must be finite and under ",
             kLargestCoordinate, " in size");
    }
    if (metric == Metric::kCosine) scale_for_cosine(point, name, i);
  }
  return cloud;
}

void check_shapes(MatrixView<double> x, MatrixView<double> y) {
  constexpr double kCopies = 4;
  if (x.columns != y.columns || x.columns < 1) {
    reject("x has ", x.columns, " coordinates and y has ", y.columns,
           ", but they must have the same, and at least one");
  }
  check_size(x.rows, y.rows, 0);
  require_memory(kCopies * sizeof(double) * static_cast<double>(x.rows + y.rows) *
                     static_cast<double>(x.columns),
                 "the copies of x and y", "use fewer points or coordinates");
}

}  // namespace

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
  check_shapes(x, y);
  return {read_cloud(x, metric, "x"), read_cloud(y, metric, "y"), norm_of(metric)};
}

}  // namespace longgrain::ot
