#include <limits>

#include "base/index.hpp"
#include "base/resources.hpp"
#include "base/text.hpp"
#include "longgrain/ot/result.hpp"

namespace longgrain::ot {

std::vector<double> barycentric_map(const Plan& plan, MatrixView<double> targets) {
  if (targets.rows != plan.columns) {
    reject("the targets have ", targets.rows, " rows, but the plan has ", plan.columns, " columns");
  }
  const Index width = targets.columns;
  require_memory(static_cast<double>(plan.rows) * static_cast<double>(width) * sizeof(double),
                 "the barycentric map", "map fewer columns of the targets at a time");
  std::vector<double> mapped(plan.rows * width);
  for (Index i = 0; i < plan.rows; ++i) {
    const Range entries{plan.row_start[i], plan.row_start[i + 1]};
    double total = 0;
    for (Index at = entries.begin; at < entries.end; ++at) total += plan.mass[at];
    for (Index at = entries.begin; at < entries.end; ++at) {
      const double share = plan.mass[at] / total;
      for (Index k = 0; k < width; ++k)
        mapped[(i * width) + k] += share * targets(plan.column[at], k);
    }
    for (Index k = 0; k < width && total == 0; ++k) {
      mapped[(i * width) + k] = std::numeric_limits<double>::quiet_NaN();
    }
  }
  return mapped;
}

}  // namespace longgrain::ot
