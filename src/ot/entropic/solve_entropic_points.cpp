// Between the caller's points and the solver's, which may be merged and in spatial order.
#include <algorithm>
#include <utility>

#include "base/blas.hpp"
#include "ot/entropic/merged_side.hpp"
#include "ot/entropic/point_rows.hpp"
#include "ot/entropic/solve_entropic.hpp"
#include "ot/entropic/task.hpp"
#include "ot/points/distance.hpp"
#include "ot/points/renumbering.hpp"
#include "ot/tiles/centring.hpp"

namespace longgrain::ot {
namespace {

using namespace entropic;

Result solve_as_given(Task task, const CloudPair& clouds, const Options& options, Context& context,
                      std::optional<double> kernel_bytes) {
  CostRows cost = rows_of(clouds, context.isa);
  cost.kernel_bytes = kernel_bytes.value_or(cost.kernel_bytes);
  Potentials minima = finite_minima(cost, task.dual, context);
  return solve_task(std::move(task), cost, std::move(minima), options, context);
}

// Passes over the empty ones.
template <class... T>
void reorder(std::span<const Node> order, std::vector<T>&... values) {
  ((values = values.empty() ? values : in_order<T>(values, order)), ...);
}

// Returns the order.
std::vector<Node> put_in_spatial_order(Cloud& cloud, Side& side) {
  std::vector<Node> order = spatial_order(cloud, side.share);
  cloud = cloud.subset(order);
  reorder(order, side.share, side.log_share, side.potential);
  return order;
}

// The streamed kernel can then skip tiles, and the sparse one finds its columns in cache.
Result solve_in_spatial_order(Task task, CloudPair clouds, const Options& options, Context& context,
                              std::optional<double> kernel_bytes) {
  const std::vector<Node> rows = put_in_spatial_order(clouds.x, task.dual.rows);
  const std::vector<Node> columns = put_in_spatial_order(clouds.y, task.dual.columns);
  Result result = solve_as_given(std::move(task), clouds, options, context, kernel_bytes);
  if (!result.entropic_plan) return result;
  EntropicPlan& plan = *result.entropic_plan;
  reorder(inverse(rows), result.u, plan.u, plan.row_shift, plan.row_offset);
  reorder(inverse(columns), result.v, plan.v, plan.column_shift, plan.column_offset);
  for (EntropicPlan::Entry& entry : plan.extra) {
    entry = {rows[entry.row], columns[entry.column], entry.share};
  }
  std::ranges::sort(plan.extra, {}, &EntropicPlan::Entry::row);
  return result;
}

Result solve_merged(Task task, const CloudPair& clouds, const Options& options, Context& context,
                    std::optional<double> kernel_bytes) {
  constexpr Index kMostOrderedDimensions = 4;  // In more, few tiles could be skipped.
  const double eps = task.dual.eps;
  const MergedSide rows(clouds.x, task.dual.rows);
  const MergedSide columns(clouds.y, task.dual.columns);
  task.dual.rows = rows.side;
  task.dual.columns = columns.side;
  CloudPair merged{rows.points, columns.points, clouds.norm};
  Result result = clouds.x.dimensions <= kMostOrderedDimensions
                      ? solve_in_spatial_order(std::move(task), std::move(merged), options, context,
                                               kernel_bytes)
                      : solve_as_given(std::move(task), merged, options, context, kernel_bytes);
  expand(result, rows, columns, clouds, eps, options.mass.has_value(), context);
  return result;
}

// With BLAS, a cost's last digits depend on the other points, and the plan is read from them all.
// If it was solved on others, its entries are off by that error over eps.
bool may_merge(const CloudPair& clouds, const Dual& dual) {
  constexpr double kMostError = 1e-11;
  if (!tiles::suits_products(clouds, current_blas())) return true;
  const std::vector<double> centre = tiles::centre_of(clouds.y);
  double farthest = 0;
  for (const auto& [cloud, side] : {std::pair{&clouds.x, &dual.rows}, {&clouds.y, &dual.columns}}) {
    for (Index k = 0; k < side->size(); ++k) {
      if (side->share[k] == 0) continue;
      farthest = std::max(farthest, distance(clouds.norm, (*cloud)[k], centre.data()));
    }
  }
  return kEpsilon * farthest <= kMostError * dual.eps;
}

}  // namespace

Result solve_entropic(const CloudPair& clouds, std::span<const double> a, std::span<const double> b,
                      double eps, const Options& options, Context& context,
                      std::optional<double> kernel_bytes) {
  Task task = read_task(Weights(a, clouds.x.size(), b, clouds.y.size()), eps, options);
  Result result = may_merge(clouds, task.dual)
                      ? solve_merged(std::move(task), clouds, options, context, kernel_bytes)
                      : solve_as_given(std::move(task), clouds, options, context, kernel_bytes);
  if (result.entropic_plan) result.entropic_plan->cost_checksum = checksum(clouds, context);
  return result;
}

}  // namespace longgrain::ot
