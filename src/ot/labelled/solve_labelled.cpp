#include "ot/labelled/solve_labelled.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/text.hpp"
#include "ot/pipeline.hpp"
#include "ot/points/renumbering.hpp"

namespace longgrain::ot {
namespace {

// Sorts all three by label, and each class into spatial order. Returns the order.
std::vector<Node> arrange(Cloud& cloud, std::vector<std::int64_t>& labels,
                          std::vector<double>& weights) {
  std::vector<Node> order(labels.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](Node point) { return std::pair(labels[point], point); });
  std::ranges::sort(labels);
  for (Range own; own.end < cloud.size();) {
    own = class_at(labels, own.end);
    const std::span<Node> members = std::span(order).subspan(own.begin, own.size());
    const std::vector<Node> places =
        spatial_order(cloud.subset(members), in_order<double>(weights, members));
    std::ranges::copy(in_order<Node>(members, places), members.begin());
  }
  cloud = cloud.subset(order);
  weights = in_order<double>(weights, order);
  return order;
}

}  // namespace

Result solve_labelled(CloudPair clouds, Labels labels, std::span<const double> a,
                      std::span<const double> b, const Options& options) {
  Context context(options);
  const Index m = clouds.x.size();
  const Index n = clouds.y.size();
  check_size(m, n, (2 * m) + n);
  if (std::ssize(labels.rows) != m || std::ssize(labels.columns) != n) {
    reject("there are ", labels.rows.size(), " and ", labels.columns.size(), " labels, but ", m,
           " and ", n, " points");
  }
  Objective objective = read_objective(options, m, n, context);
  if (objective.entropic > 0 || objective.needs_matrix() || options.mass ||
      options.warm_start != nullptr) {
    reject("labelled points take only Quadratic and GroupLasso, with no mass and no warm start");
  }
  Weights weights(a, m, b, n);
  const std::vector<Node> rows = arrange(clouds.x, labels.rows, weights.a);
  const std::vector<Node> columns = arrange(clouds.y, labels.columns, weights.b);
  std::vector<std::int64_t> groups;
  if (objective.group_lasso) {
    objective.group_lasso->labels = groups = in_order(objective.group_lasso->labels, rows);
  }
  const Result result = solve_source<double>(
      {make_labelled_cost(std::move(clouds), std::move(labels), context)},
      masses_for(weights.a, m, weights.b, n, options), objective, options, context);
  return with_summary(in_order(result, inverse(rows), inverse(columns)), context);
}

}  // namespace longgrain::ot
