#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "base/text.hpp"
#include "longgrain/ot/points.hpp"
#include "ot/entropic/solve_entropic.hpp"
#include "ot/pipeline.hpp"
#include "ot/points/cloud_pair.hpp"
#include "ot/points/point_cost.hpp"
#include "ot/points/renumbering.hpp"
#include "ot/tiles/tiled_cost.hpp"
#include "ot/warm_start.hpp"

namespace longgrain::ot {
Result solve_points(MatrixView<double> x, MatrixView<double> y, std::span<const double> a,
                    std::span<const double> b, Metric metric, const Options& options) {
  Context context(options);
  CloudPair clouds = read_clouds(x, y, metric);
  Objective objective = read_objective(options, x.rows, y.rows, context);
  if (objective.entropic > 0) {
    Result result = solve_entropic(clouds, a, b, objective.entropic, options, context);
    result.summary.method = "sinkhorn";
    return with_summary(std::move(result), context);
  }
  if (objective.custom != nullptr || !objective.capacities.empty() ||
      !objective.surcharges.empty()) {
    reject(
        "reg has a term that needs the cost matrix, but solve_points takes only Quadratic, "
        "GroupLasso and Entropic");
  }
  const Weights weights(a, x.rows, b, y.rows);
  Cloud& sources = clouds.x;
  Cloud& targets = clouds.y;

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

  std::unique_ptr<CostSource> cost;
  if (needs_tiles(clouds)) {
    cost = make_tiled_cost(std::move(clouds), context);
  } else {
    cost = std::make_unique<PointCost>(std::move(sources), std::move(targets), clouds.norm,
                                       context.isa);
  }
  const Result ordered = solve_source<double>({std::move(cost)}, std::move(masses), objective,
                                              ordered_options, context);
  return with_summary(in_order(ordered, inverse(rows), inverse(columns)), context);
}

}  // namespace longgrain::ot
