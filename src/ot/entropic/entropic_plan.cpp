#include "longgrain/ot/entropic_plan.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/text.hpp"
#include "ot/entropic/cost_rows.hpp"

namespace longgrain::ot {
namespace {

using namespace entropic;

constexpr double kFaintestSum = 1e-280;  // Below this, entries that matter have been cut off.

class PlanReader {
 public:
  PlanReader(const EntropicPlan& plan, const CostRows& cost, const Controls& controls)
      : plan_(&plan),
        context_(controls),
        passes_(less_offsets(checked_shape(plan, cost), plan.row_offset, plan.column_offset),
                context_) {
    if (checksum(cost, false, context_) != plan.cost_checksum) {
      reject(
          "cost has changed since the solve, but an entropic plan is formed from it when read; "
          "read the plan first, or solve with a copy of cost");
    }
  }

  std::vector<double> dense() {
    const Index n = passes_.columns();
    require_memory(8 * static_cast<double>(passes_.rows() * n), "the dense plan",
                   "the barycentric map needs none");
    std::vector<double> entries;
    entries.reserve(passes_.rows() * n);
    while (std::ssize(entries) < passes_.rows() * n) {  // Touching the pages is slow.
      context_.monitor.poll();
      entries.resize(std::min<Index>(std::ssize(entries) + (1 << 24), passes_.rows() * n));
    }
    passes_.for_each_row([&](const RowPasses::Row& row) {
      double* out = &entries[row.index * n];
      write_shares(row, out);
      for (Index j = 0; j < n; ++j) out[j] *= plan_->mass;
    });
    return entries;
  }

  std::vector<double> map(MatrixView<double> targets) {
    constexpr Index kTile = 8;  // Rows that share one read of the targets.
    const Index n = passes_.columns();
    const Index width = targets.columns;
    if (targets.rows != n) {
      reject("targets has ", targets.rows, " rows, but the plan has ", n, " columns");
    }
    require_memory(8 * static_cast<double>(width) * static_cast<double>(passes_.rows() + n),
                   "the barycentric map", "map fewer columns of the targets at a time");
    std::vector<double> by_feature(width * n);
    for (Index j = 0; j < n; ++j) {
      for (Index k = 0; k < width; ++k) by_feature[(k * n) + j] = targets(j, k);
    }
    std::vector<double> mapped(passes_.rows() * width);
    context_.sweep(passes_.parts(), passes_.rows(), n * (4 + (width / 4)),
                   [&](int part, Range block) {
                     std::vector<double> tile(std::min(kTile, block.size()) * n);
                     for (Index i = block.begin; i < block.end; i += kTile) {
                       map_tile(part, {i, std::min(i + kTile, block.end)}, by_feature, tile.data(),
                                mapped.data() + (i * width));
                     }
                   });
    return mapped;
  }

 private:
  static CostRows checked_shape(const EntropicPlan& plan, CostRows cost) {
    if (cost.rows != std::ssize(plan.u) || cost.columns != std::ssize(plan.v)) {
      reject("cost is ", cost.rows, " by ", cost.columns, ", but the plan is ", plan.u.size(),
             " by ", plan.v.size());
    }
    const auto is_inside = [&](const EntropicPlan::Entry& entry) {
      return entry.column >= 0 && entry.column < cost.columns;
    };
    if (plan.u.empty() || plan.v.empty() || plan.row_shift.size() != plan.u.size() ||
        plan.column_shift.size() != plan.v.size() || !std::ranges::all_of(plan.extra, is_inside) ||
        !std::ranges::is_sorted(plan.extra, {}, &EntropicPlan::Entry::row)) {
      reject("plan is malformed, but must be as a solve returned it");
    }
    return cost;
  }

  // Returns their sum.
  double write_shares(const RowPasses::Row& row, double* out) const {
    const Kernels& kernels = passes_.kernels();
    kernels.exponents(row.cost, plan_->u[row.index], plan_->v.data(), plan_->column_shift.data(),
                      out, passes_.columns());
    double sum = kernels.exponentiate(out, -plan_->row_shift[row.index], 1 / plan_->eps,
                                      kLeastExponent, passes_.columns());
    for (const EntropicPlan::Entry& entry :
         std::ranges::equal_range(plan_->extra, row.index, {}, &EntropicPlan::Entry::row)) {
      out[entry.column] += entry.share;
      sum += entry.share;
    }
    return sum;
  }

  // For a row whose mass underflows, the proportions in which it would send it. Returns their sum,
  // which is NaN for a row with no weight or no partner.
  double write_faint_row(const RowPasses::Row& row, double* out) const {
    const Kernels& kernels = passes_.kernels();
    const double peak = kernels.exponents(row.cost, plan_->u[row.index], plan_->v.data(),
                                          plan_->column_shift.data(), out, passes_.columns());
    if (!std::isfinite(peak + plan_->row_shift[row.index]))
      return std::numeric_limits<double>::quiet_NaN();
    return kernels.exponentiate(out, peak, 1 / plan_->eps, kLeastExponent, passes_.columns());
  }

  void map_tile(int part, Range rows, std::span<const double> by_feature, double* tile,
                double* mapped) {
    const Index n = passes_.columns();
    const Index width = std::ssize(by_feature) / n;
    std::vector<double> sums(rows.size());
    std::vector<double> dots(rows.size());
    for (Index r = 0; r < rows.size(); ++r) {
      sums[r] = write_shares(passes_.read(rows.begin + r, part), tile + (r * n));
      if (sums[r] < kFaintestSum)
        sums[r] = write_faint_row(passes_.read(rows.begin + r, part), tile + (r * n));
    }
    for (Index k = 0; k < width; ++k) {
      passes_.kernels().doubles.multiply(tile, rows.size(), &by_feature[k * n], dots.data(), n);
      for (Index r = 0; r < rows.size(); ++r) mapped[(r * width) + k] = dots[r] / sums[r];
    }
  }

  const EntropicPlan* plan_;
  Context context_;
  RowPasses passes_;
};

}  // namespace

std::vector<double> dense_plan(const EntropicPlan& plan, MatrixView<double> cost,
                               const Controls& controls) {
  return PlanReader(plan, rows_of(cost), controls).dense();
}

std::vector<double> dense_plan(const EntropicPlan& plan, MatrixView<float> cost,
                               const Controls& controls) {
  return PlanReader(plan, rows_of(cost), controls).dense();
}

std::vector<double> barycentric_map(const EntropicPlan& plan, MatrixView<double> cost,
                                    MatrixView<double> targets, const Controls& controls) {
  return PlanReader(plan, rows_of(cost), controls).map(targets);
}

std::vector<double> barycentric_map(const EntropicPlan& plan, MatrixView<float> cost,
                                    MatrixView<double> targets, const Controls& controls) {
  return PlanReader(plan, rows_of(cost), controls).map(targets);
}

}  // namespace longgrain::ot
