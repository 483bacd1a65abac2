#include "ot/sparse/sparse_cost.hpp"

#include <algorithm>
#include <utility>

#include "base/scramble.hpp"

namespace longgrain::ot {

SparseCost::SparseCost(Index columns, std::vector<Index> row_start, PairList pairs,
                       std::vector<double> row_offsets)
    : columns_(columns),
      row_start_(std::move(row_start)),
      pairs_(std::move(pairs)),
      offsets_(std::move(row_offsets)) {}

void SparseCost::price(Range block, const PricingJob& job) const {
  const std::span<const double> v = job.potentials->v;
  const std::span<const double> row_limits = job.rows->limits();
  const std::span<const double> column_limits = job.columns->limits();
  for (auto i = static_cast<Node>(block.begin); i < block.end; ++i) {
    const double u = job.potentials->u[i];
    if (u == kAbsent) continue;
    const std::uint64_t seed = scramble(scramble(job.seed) + i);
    double lowest = kInfinity;
    for_row(i, [&](Node j, double cost) {
      const double slack = cost - v[j];
      lowest = std::min(lowest, slack);
      const double key = (slack - u) - (job.jitter * scrambled_fraction(seed + j));
      if (key < row_limits[i]) job.rows->offer(i, j, key);
      if (key < column_limits[j]) job.columns->offer(j, i, key);
    });
    job.transform[i] = lowest;
  }
}

void SparseCost::list_below(Index i, double u, std::span<const double> v, PairList& pairs) const {
  for_row(i, [&](Node j, double cost) {
    if (cost - v[j] >= u) return;
    pairs.columns.push_back(j);
    pairs.costs.push_back(cost);
  });
}

void SparseCost::gather(std::span<Arc> arcs) const {
  const auto all = pairs_.columns.begin();
  for (Arc& arc : arcs) {
    const auto end = all + row_start_[arc.row + 1];
    const auto found = std::lower_bound(all + row_start_[arc.row], end, arc.column);
    arc.cost = found != end && *found == arc.column ? pairs_.costs[found - all] : kInfinity;
  }
}

void SparseCost::transform_rows(Range block, std::span<const double> v, std::span<double> u) const {
  for (Index i = block.begin; i < block.end; ++i) {
    double lowest = kInfinity;
    for_row(i, [&](Node j, double cost) { lowest = std::min(lowest, cost - v[j]); });
    u[i] = lowest;
  }
}

void SparseCost::transform_columns(Range block, std::span<const double> u,
                                   std::span<double> v) const {
  for (Index i = block.begin; i < block.end; ++i) {
    for_row(i, [&](Node j, double cost) { v[j] = std::min(v[j], cost - u[i]); });
  }
}

}  // namespace longgrain::ot
