// Between the caller's points and the solver's, which may be merged and in spatial order.
#include <algorithm>
#include <functional>
#include <utility>

#include "base/blas.hpp"
#include "ot/entropic/merged_side.hpp"
#include "ot/entropic/point_rows.hpp"
#include "ot/entropic/solve_entropic.hpp"
#include "ot/entropic/task.hpp"
#include "ot/points/renumbering.hpp"

namespace longgrain::ot {
namespace {

using namespace entropic;

// Each transform is the negative of a largest exponent.
Potentials minima_of(const CostRows& cost, const Dual& dual, Context& context) {
  RowPasses passes(cost, context);
  const Kernels& kernels = passes.kernels();
  const Index n = cost.columns;
  const std::vector<double> zeros(n);
  const auto for_rows = [&](const std::vector<double>& v) {
    std::vector<double> u(cost.rows);
    passes.for_each_row([&](const RowPasses::Row& row) {
      u[row.index] = -kernels.exponents(row.cost, 0, zeros.data(), v.data(), row.work, n);
    });
    return u;
  };
  const auto for_columns = [&](const std::vector<double>& u) {
    std::vector<double> v = column_peaks(passes, [&](const RowPasses::Row& row) {
      kernels.exponents(row.cost, 0, zeros.data(), zeros.data(), row.work, n);
      return u[row.index];
    });
    std::ranges::transform(v, v.begin(), std::negate{});
    return v;
  };
  return find_minima(dual, for_rows, for_columns);
}

Result solve_clouds(Task task, const CloudPair& clouds, const Options& options, Context& context,
                    std::optional<double> kernel_bytes) {
  CostRows cost = rows_of(clouds, context.isa);
  cost.kernel_bytes = kernel_bytes.value_or(cost.kernel_bytes);
  Potentials minima = minima_of(cost, task.dual, context);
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
  Result result = solve_clouds(std::move(task), clouds, options, context, kernel_bytes);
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
                      : solve_clouds(std::move(task), merged, options, context, kernel_bytes);
  expand(result, rows, columns, clouds, eps, options.mass.has_value(), context);
  return result;
}

}  // namespace

Result solve_entropic(const CloudPair& clouds, std::span<const double> a, std::span<const double> b,
                      double eps, const Options& options, Context& context,
                      std::optional<double> kernel_bytes) {
  Task task = read_task(Weights(a, clouds.x.size(), b, clouds.y.size()), eps, options);
  // With BLAS, a cost's last digits depend on the other points, and the plan is read from them all.
  Result result = clouds.x.dimensions < kFewestBlasDimensions
                      ? solve_merged(std::move(task), clouds, options, context, kernel_bytes)
                      : solve_clouds(std::move(task), clouds, options, context, kernel_bytes);
  if (result.entropic_plan) result.entropic_plan->cost_checksum = checksum(clouds, context);
  return result;
}

}  // namespace longgrain::ot
