#include "ot/points/solve_clouds.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "base/text.hpp"
#include "ot/cuda/points.hpp"
#include "ot/entropic/solve_entropic.hpp"
#include "ot/exact/monge.hpp"
#include "ot/grid/grid_cost.hpp"
#include "ot/objective.hpp"
#include "ot/pipeline.hpp"
#include "ot/points/distinct_points.hpp"
#include "ot/points/renumbering.hpp"
#include "ot/warm_start.hpp"

namespace longgrain::ot {
namespace {

std::vector<Node> sorted_order(const Cloud& line) {
  std::vector<std::pair<double, Node>> points(line.size());
  for (Node at = 0; at < line.size(); ++at) points[at] = {line.coordinates[at], at};
  std::ranges::sort(points);
  std::vector<Node> order(points.size());
  std::ranges::transform(points, order.begin(), [](const auto& point) { return point.second; });
  return order;
}

Source<double> line_source(CloudPair sorted) {
  const Norm norm = sorted.norm == Norm::kSquared ? Norm::kSquared : Norm::kCityblock;
  return {.cost = std::make_unique<GridCost>(Lattice{{std::move(sorted.x.coordinates)}},
                                             Lattice{{std::move(sorted.y.coordinates)}}, norm),
          .shortcut = solve_monge};
}

// A regulariser tells equal points apart, by spreading mass over them.
Source<double> cloud_source(CloudPair clouds, const Masses& masses, const Objective& objective,
                            Context& context) {
  Source<double> source{.is_geometric = true};
  source.condensed = objective.needs_prox() ? points_with_mass(clouds, masses, context)
                                            : distinct_points(clouds, masses, context);
  const Index nodes = source.condensed
                          ? source.condensed->cost->rows() + source.condensed->cost->columns()
                          : clouds.x.size() + clouds.y.size();
  check_size(clouds.x.size(), clouds.y.size(), nodes);
  source.cost = make_point_cost(std::move(clouds), context);
  return source;
}

Result solve_for_sparse_plan(CloudPair clouds, std::span<const double> a, std::span<const double> b,
                             Objective objective, Options options, Context& context) {
  const Index m = clouds.x.size();
  const Index n = clouds.y.size();
  const bool line = clouds.x.dimensions == 1 && is_plain(options);
  const Weights weights(a, m, b, n);
  const auto arrange = [line](Cloud& cloud, std::span<const double> masses) {
    std::vector<Node> order = line ? sorted_order(cloud) : spatial_order(cloud, masses);
    cloud = cloud.subset(order);
    return order;
  };
  std::vector<Node> rows;
  std::vector<Node> columns;
  context.for_both_sides(
      m, n, [&] { rows = arrange(clouds.x, weights.a); },
      [&] { columns = arrange(clouds.y, weights.b); });
  context.monitor.poll();

  const auto ordered_weights = [](std::span<const double> given, std::span<const Node> order) {
    return given.empty() ? std::vector<double>() : in_order(given, order);
  };
  Masses masses = masses_for(ordered_weights(a, rows), m, ordered_weights(b, columns), n, options);
  std::vector<std::int64_t> labels;
  if (objective.group_lasso)
    objective.group_lasso->labels = labels = in_order(objective.group_lasso->labels, rows);
  Result warm_start;
  if (options.warm_start != nullptr) {
    check_warm_start(*options.warm_start, m, n);
    warm_start = in_order(*options.warm_start, rows, columns);
    options.warm_start = &warm_start;
  }
  Source<double> source = line ? line_source(std::move(clouds))
                               : cloud_source(std::move(clouds), masses, objective, context);
  return in_order(solve_source(std::move(source), std::move(masses), objective, options, context),
                  inverse(rows), inverse(columns));
}

void check_terms_for_points(const Objective& objective) {
  if (objective.needs_matrix()) {
    reject(
        "reg has a term that needs the cost matrix, but points and grids take only Quadratic, "
        "GroupLasso and Entropic");
  }
}

}  // namespace

Result solve_clouds(CloudPair clouds, std::span<const double> a, std::span<const double> b,
                    const Options& options, Context& context) {
  const Objective objective = read_objective(options, clouds.x.size(), clouds.y.size(), context);
  if (objective.entropic > 0) {
    return with_summary(solve_entropic(clouds, a, b, objective.entropic, options, context),
                        context);
  }
  check_terms_for_points(objective);
  return with_summary(solve_for_sparse_plan(std::move(clouds), a, b, objective, options, context),
                      context);
}

Result solve_points(MatrixView<double> x, MatrixView<double> y, std::span<const double> a,
                    std::span<const double> b, Metric metric, const Options& options) {
  if (options.device) return cuda::solve_points(x, y, a, b, metric, options);
  Context context(options);
  return solve_clouds(read_clouds(x, y, metric), a, b, options, context);
}

}  // namespace longgrain::ot
