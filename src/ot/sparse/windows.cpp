#include "ot/sparse/windows.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "base/disjoint_sets.hpp"
#include "longgrain/ot/sparse.hpp"
#include "ot/median.hpp"
#include "ot/sparse/levels.hpp"

namespace longgrain::ot {
namespace {

constexpr Index kFewestRows = 1000;  // Of a window's core, as are the levels.
constexpr Index kFewestLevels = 48;
constexpr Index kMarginLevels = 12;
constexpr Index kFewestWindows = 4;
constexpr double kUnit = 0x1p-61;  // Keeps the masses under 1.

// Places in the order of the levels. Only the core's part of the answer is kept.
struct Window {
  Range all;
  Range core;
};

std::vector<Window> cut_windows(std::span<const Index> level_start) {
  const Index levels = std::ssize(level_start) - 1;
  std::vector<Window> windows;
  for (Index first = 0, end = 1; end <= levels; ++end) {
    const Range core{level_start[first], level_start[end]};
    if (end < levels && (end - first < kFewestLevels || core.size() < kFewestRows)) continue;
    windows.push_back({{level_start[std::max<Index>(first - kMarginLevels, 0)],
                        level_start[std::min(end + kMarginLevels, levels)]},
                       core});
    first = end;
  }
  return windows;
}

// Some rows, all their columns, and the masses that a plan moves between them.
struct Part {
  std::vector<Node> columns;  // Of the whole problem.
  std::vector<Index> row_start{0};
  std::vector<Index> column;
  std::vector<double> cost;
  std::vector<double> a;
  std::vector<double> b;

  [[nodiscard]] std::span<const Index> of_rows(Range rows) const {
    return {column.begin() + row_start[rows.begin], column.begin() + row_start[rows.end]};
  }
};

class Stitcher {
 public:
  Stitcher(const SparseCost& cost, std::span<const Shipment> feasible)
      : cost_(&cost),
        feasible_(bucket_sort(feasible, cost.rows(), [](const Shipment& s) { return s.row; })),
        local_(cost.columns(), -1),
        u_(cost.row_offsets().begin(), cost.row_offsets().end()),
        v_(cost.columns(), std::numeric_limits<double>::quiet_NaN()) {}

  // False if the graph has split into several strands, as a ring does.
  bool solve_window(std::span<const Node> order, Window window, const Options& options) {
    const std::span<const Node> rows = order.subspan(window.all.begin, window.all.size());
    const Part part = extract(rows);
    if (std::ranges::max(part.a) == 0) return true;
    const SparseCostView view{std::ssize(rows), std::ssize(part.columns), part.row_start,
                              part.column, part.cost};
    const Range core{window.core.begin - window.all.begin, window.core.end - window.all.begin};
    if (!is_one_strand(part, core)) return false;
    keep(part, rows, core, solve(view, part.a, part.b, options));
    return true;
  }

  Result finish() && {
    Result start{.u = std::move(u_), .v = std::move(v_)};
    std::ranges::replace_if(start.v, [](double v) { return std::isnan(v); }, 0);
    auto [row_start, arcs] =
        bucket_sort<Arc>(plan_, cost_->rows(), [](const Arc& arc) { return arc.row; });
    start.plan.row_start = std::move(row_start);
    for (const Arc& arc : arcs) {
      start.plan.column.push_back(arc.column);
      start.plan.mass.push_back(arc.flow);
    }
    return start;
  }

 private:
  Part extract(std::span<const Node> rows) {
    Part part;
    std::vector<Units> received;
    for (const Node i : rows) {
      cost_->for_row(i, [&](Node j, double cost) {
        if (local_[j] < 0) {
          local_[j] = static_cast<Node>(part.columns.size());
          part.columns.push_back(j);
          received.push_back(0);
        }
        part.column.push_back(local_[j]);
        part.cost.push_back(cost);
      });
      part.row_start.push_back(std::ssize(part.cost));
      Units sent = 0;
      for (const Shipment& shipment : feasible_[i]) {
        sent += shipment.units;
        received[local_[shipment.column]] += shipment.units;
      }
      part.a.push_back(kUnit * static_cast<double>(sent));
    }
    for (const Units units : received) part.b.push_back(kUnit * static_cast<double>(units));
    for (const Node j : part.columns) local_[j] = -1;
    return part;
  }

  // Are the columns that the core shares with the core before connected within the window?
  [[nodiscard]] bool is_one_strand(const Part& part, Range core) const {
    DisjointSets strands(std::ssize(part.columns));
    for (Index r = 0; r < std::ssize(part.a); ++r) {
      for (const Index k : part.of_rows({r, r + 1}))
        strands.unite(k, part.column[part.row_start[r]]);
    }
    Node strand = -1;
    for (const Index k : part.of_rows(core)) {
      if (std::isnan(v_[part.columns[k]])) continue;
      if (strand >= 0 && strands.find(k) != strand) return false;
      strand = strands.find(k);
    }
    return true;
  }

  // A window's potentials are free up to a constant. It is chosen so that they agree with the
  // core before, on the columns that the two share.
  void keep(const Part& part, std::span<const Node> rows, Range core, const Result& solved) {
    const std::span<const Index> columns = part.of_rows(core);
    std::vector<double> steps;
    for (const Index k : columns) {
      const double step = v_[part.columns[k]] - solved.v[k];
      if (part.b[k] > 0 && !std::isnan(step)) steps.push_back(step);
    }
    const double shift = steps.empty() ? 0 : median_of(steps);
    for (const Index k : columns) v_[part.columns[k]] = solved.v[k] + shift;
    const Plan& plan = solved.plan;
    for (Index r = core.begin; r < core.end; ++r) {
      u_[rows[r]] += solved.u[r] - shift;
      for (Index at = plan.row_start[r]; at < plan.row_start[r + 1]; ++at) {
        plan_.push_back({rows[r], part.columns[plan.column[at]], 0, plan.mass[at]});
      }
    }
  }

  const SparseCost* cost_;
  Buckets<Shipment> feasible_;
  std::vector<Node> local_;  // Each column's number in the part being extracted, or -1.
  std::vector<double> u_;
  std::vector<double> v_;  // NaN until a core has reached the column.
  std::vector<Arc> plan_;
};

}  // namespace

std::optional<Result> start_from_windows(const SparseCost& cost, std::span<const Shipment> feasible,
                                         Context& context) {
  if (cost.rows() < kFewestWindows * kFewestRows || context.monitor.exhausted()) return {};
  const Buckets<Node> levels = rows_by_level(cost, context.monitor);
  const std::vector<Window> windows = cut_windows(levels.start);
  const auto is_short = [&](Window w) { return w.core.size() * kFewestWindows <= cost.rows(); };
  if (!std::ranges::all_of(windows, is_short)) return {};

  context.monitor.enter_stage("windows");
  Options options;
  options.threads = 1;
  bool out_of_budget = false;  // The caller's own cancelling throws from inside `exhausted`.
  options.cancelled = [&] { return out_of_budget = context.monitor.exhausted(); };
  Stitcher stitcher(cost, feasible);
  try {
    for (const Window window : windows) {
      if (!stitcher.solve_window(levels.items, window, options)) return {};
    }
  } catch (const Cancelled&) {
    if (!out_of_budget) throw;
    return {};
  } catch (const std::invalid_argument&) {  // Costs that overflow are for the whole solve to name.
    return {};
  }
  return std::move(stitcher).finish();
}

}  // namespace longgrain::ot
