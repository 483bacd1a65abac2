#include "ot/entropic/plan_reader.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "base/text.hpp"

namespace longgrain::ot::entropic {
namespace {

CostRows costs_of(const EntropicPlan& plan, CostRows cost) {
  if (cost.rows != std::ssize(plan.u) || cost.columns != std::ssize(plan.v)) {
    reject("cost is ", cost.rows, " by ", cost.columns, ", but the plan is ", plan.u.size(), " by ",
           plan.v.size());
  }
  const auto is_inside = [&](const EntropicPlan::Entry& entry) {
    return entry.column >= 0 && entry.column < cost.columns;
  };
  if (plan.u.empty() || plan.v.empty() || plan.row_shift.size() != plan.u.size() ||
      plan.column_shift.size() != plan.v.size() || !std::ranges::all_of(plan.extra, is_inside) ||
      !std::ranges::is_sorted(plan.extra, {}, &EntropicPlan::Entry::row)) {
    reject("plan is malformed, but must be as a solve returned it");
  }
  return less_offsets(std::move(cost), plan.row_offset, plan.column_offset);
}

}  // namespace

PlanReader::PlanReader(const EntropicPlan& plan, const CostRows& matrix, Context& context)
    : plan_(&plan), cost_(matrix), passes_(costs_of(plan, cost_), context) {
  if (checksum(matrix, false, context) != plan.cost_checksum) {
    reject(
        "cost has changed since the solve, but an entropic plan is formed from it when read; "
        "read the plan first, or solve with a copy of cost");
  }
}

PlanReader::PlanReader(const EntropicPlan& plan, const CloudPair& clouds, Context& context)
    : plan_(&plan), cost_(rows_of(clouds, context.isa)), passes_(costs_of(plan, cost_), context) {
  if (checksum(clouds, context) != plan.cost_checksum) {
    reject(
        "x, y or metric has changed since the solve, but an entropic plan is formed from them "
        "when read; read the plan first, or solve with copies of the points");
  }
}

double PlanReader::write_shares(const RowPasses::Row& row, double* out) const {
  const Kernels& kernels = passes_.kernels();
  kernels.exponents(row.cost, plan_->u[row.index], plan_->v.data(), plan_->column_shift.data(), out,
                    passes_.columns());
  double sum = kernels.exponentiate(out, -plan_->row_shift[row.index], 1 / plan_->eps,
                                    kLeastExponent, passes_.columns());
  for (const EntropicPlan::Entry& entry :
       std::ranges::equal_range(plan_->extra, row.index, {}, &EntropicPlan::Entry::row)) {
    out[entry.column] += entry.share;
    sum += entry.share;
  }
  return sum;
}

std::vector<double> PlanReader::read_rows(Range rows, Monitor& monitor) {
  if (rows.begin < 0 || rows.size() < 0 || rows.end > passes_.rows())
    reject("the plan has no such rows");
  std::vector<double> entries(rows.size() * passes_.columns());
  for (Index i = rows.begin; i < rows.end; ++i) {
    monitor.poll();
    write_shares(passes_.read(i, 0), &entries[(i - rows.begin) * passes_.columns()]);
  }
  for (double& entry : entries) entry *= plan_->mass;
  return entries;
}

double PlanReader::write_faint_row(const RowPasses::Row& row, double* out) const {
  const Kernels& kernels = passes_.kernels();
  const double peak = kernels.exponents(row.cost, plan_->u[row.index], plan_->v.data(),
                                        plan_->column_shift.data(), out, passes_.columns());
  if (!std::isfinite(peak + plan_->row_shift[row.index]))
    return std::numeric_limits<double>::quiet_NaN();
  return kernels.exponentiate(out, peak, 1 / plan_->eps, kLeastExponent, passes_.columns());
}

}  // namespace longgrain::ot::entropic
