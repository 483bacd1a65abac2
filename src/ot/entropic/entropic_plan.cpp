#include "longgrain/ot/entropic_plan.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "base/text.hpp"
#include "ot/entropic/plan_reader.hpp"

namespace longgrain::ot {
namespace {

using namespace entropic;

constexpr Index kBand = 8;  // Rows that share one read of the targets.

template <class Costs>
std::vector<double> form_plan(const EntropicPlan& plan, const Costs& costs,
                              const Controls& controls) {
  Context context(controls);
  PlanReader reader(plan, costs, context);
  const Index m = reader.passes().rows();
  const Index n = reader.passes().columns();
  require_memory(8 * static_cast<double>(m * n), "the dense plan",
                 "the barycentric map (apply, in Python) needs none");
  std::vector<double> entries;
  entries.reserve(m * n);
  while (std::ssize(entries) < m * n) {  // Touching the pages is slow.
    context.monitor.poll();
    entries.resize(std::min<Index>(std::ssize(entries) + (1 << 24), m * n));
  }
  reader.passes().for_each_row([&](const RowPasses::Row& row) {
    double* out = &entries[row.index * n];
    reader.write_shares(row, out);
    for (Index j = 0; j < n; ++j) out[j] *= plan.mass;
  });
  return entries;
}

void map_band(PlanReader& reader, int part, Range rows, std::span<const double> by_feature,
              double* band, double* mapped) {
  constexpr double kFaintestSum = 1e-280;  // Below this, entries that matter have been cut off.
  RowPasses& passes = reader.passes();
  const Index n = passes.columns();
  const Index width = std::ssize(by_feature) / n;
  std::array<double, kBand> sums{};
  std::array<double, kBand> dots{};
  for (Index r = 0; r < rows.size(); ++r) {
    const RowPasses::Row row = passes.read(rows.begin + r, part);
    sums[r] = reader.write_shares(row, band + (r * n));
    if (sums[r] < kFaintestSum) sums[r] = reader.write_faint_row(row, band + (r * n));
  }
  for (Index k = 0; k < width; ++k) {
    passes.kernels().doubles.multiply(band, rows.size(), &by_feature[k * n], dots.data(), n);
    for (Index r = 0; r < rows.size(); ++r) mapped[(r * width) + k] = dots[r] / sums[r];
  }
}

template <class Costs>
std::vector<double> map_targets(const EntropicPlan& plan, const Costs& costs,
                                MatrixView<double> targets, const Controls& controls) {
  Context context(controls);
  PlanReader reader(plan, costs, context);
  const RowPasses& passes = reader.passes();
  const Index n = passes.columns();
  const Index width = targets.columns;
  if (targets.rows != n) {
    reject("targets has ", targets.rows, " rows, but the plan has ", n, " columns");
  }
  require_memory(8 * static_cast<double>(width) * static_cast<double>(passes.rows() + n),
                 "the barycentric map", "map fewer columns of the targets at a time");
  std::vector<double> by_feature(width * n);
  for (Index j = 0; j < n; ++j) {
    for (Index k = 0; k < width; ++k) by_feature[(k * n) + j] = targets(j, k);
  }
  std::vector<double> mapped(passes.rows() * width);
  const Index work = n * (passes.cost().entry_work + (width / 4));
  context.sweep(passes.parts(), passes.rows(), work, [&](int part, Range block) {
    std::vector<double> band(std::min(kBand, block.size()) * n);
    for (Index i = block.begin; i < block.end; i += kBand) {
      map_band(reader, part, {i, std::min(i + kBand, block.end)}, by_feature, band.data(),
               mapped.data() + (i * width));
    }
  });
  return mapped;
}

}  // namespace

std::vector<double> dense_plan(const EntropicPlan& plan, MatrixView<double> cost,
                               const Controls& controls) {
  return form_plan(plan, rows_of(cost), controls);
}

std::vector<double> dense_plan(const EntropicPlan& plan, MatrixView<float> cost,
                               const Controls& controls) {
  return form_plan(plan, rows_of(cost), controls);
}

std::vector<double> dense_plan(const EntropicPlan& plan, MatrixView<double> x, MatrixView<double> y,
                               Metric metric, const Controls& controls) {
  return form_plan(plan, read_clouds(x, y, metric), controls);
}

std::vector<double> barycentric_map(const EntropicPlan& plan, MatrixView<double> cost,
                                    MatrixView<double> targets, const Controls& controls) {
  return map_targets(plan, rows_of(cost), targets, controls);
}

std::vector<double> barycentric_map(const EntropicPlan& plan, MatrixView<float> cost,
                                    MatrixView<double> targets, const Controls& controls) {
  return map_targets(plan, rows_of(cost), targets, controls);
}

std::vector<double> barycentric_map(const EntropicPlan& plan, MatrixView<double> x,
                                    MatrixView<double> y, Metric metric, MatrixView<double> targets,
                                    const Controls& controls) {
  return map_targets(plan, read_clouds(x, y, metric), targets, controls);
}

}  // namespace longgrain::ot
