#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "base/text.hpp"
#include "longgrain/ot/points.hpp"
#include "ot/pipeline.hpp"
#include "ot/points/point_cost.hpp"
#include "ot/points/renumbering.hpp"
#include "ot/warm_start.hpp"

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

void check_shapes(MatrixView<double> x, MatrixView<double> y) {
  constexpr double kCopies = 4;
  if (x.columns != y.columns || x.columns < 1) {
    reject("x has ", x.columns, " coordinates and y has ", y.columns,
           ", but they must have the same, and at least one");
  }
  check_size(x.rows, y.rows);
  require_memory(kCopies * sizeof(double) * static_cast<double>(x.rows + y.rows) *
                     static_cast<double>(x.columns),
                 "the trees of x and y", "use fewer points or coordinates");
}

}  // namespace

Metric parse_metric(std::string_view name) {
  if (name == "sqeuclidean") return Metric::kSqEuclidean;
  if (name == "euclidean") return Metric::kEuclidean;
  if (name == "cityblock") return Metric::kCityblock;
  if (name == "chebyshev") return Metric::kChebyshev;
  if (name == "cosine") return Metric::kCosine;
  reject("metric is '", name,
         "', but must be one of sqeuclidean, euclidean, cityblock, chebyshev, cosine");
}

Result solve_points(MatrixView<double> x, MatrixView<double> y, std::span<const double> a,
                    std::span<const double> b, Metric metric, const Options& options) {
  Context context(options);
  check_shapes(x, y);
  Objective objective = read_objective(options, x.rows, y.rows, context);
  if (objective.entropic > 0 || objective.custom != nullptr || !objective.capacities.empty() ||
      !objective.surcharges.empty()) {
    reject(
        "reg has a term that needs the cost matrix, but solve_points takes only Quadratic and "
        "GroupLasso");
  }
  const Weights weights(a, x.rows, b, y.rows);
  Cloud sources = read_cloud(x, metric, "x");
  Cloud targets = read_cloud(y, metric, "y");

  std::vector<Node> rows;
  std::vector<Node> columns;
  context.for_both_sides(
      x.rows, y.rows, [&] { sources = sources.subset(rows = spatial_order(sources, weights.a)); },
      [&] { targets = targets.subset(columns = spatial_order(targets, weights.b)); });
  const auto ordered_weights = [](std::span<const double> given, std::span<const Node> order) {
    return given.empty() ? std::vector<double>() : in_order(given, order);
  };
  Masses masses =
      masses_for(ordered_weights(a, rows), x.rows, ordered_weights(b, columns), y.rows, options);
  std::vector<std::int64_t> labels;
  if (objective.group_lasso)
    objective.group_lasso->labels = labels = in_order(objective.group_lasso->labels, rows);
  Options ordered_options = options;
  Result warm_start;
  if (options.warm_start != nullptr) {
    check_warm_start(*options.warm_start, x.rows, y.rows);
    warm_start = in_order(*options.warm_start, rows, columns);
    ordered_options.warm_start = &warm_start;
  }

  auto cost = std::make_unique<PointCost>(std::move(sources), std::move(targets), norm_of(metric),
                                          context.isa);
  const Result ordered = solve_source<double>({std::move(cost)}, std::move(masses), objective,
                                              ordered_options, context);
  return with_summary(in_order(ordered, inverse(rows), inverse(columns)), context);
}

}  // namespace longgrain::ot
