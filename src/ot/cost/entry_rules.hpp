// What holds for the entries of the caller's cost matrix, be it dense or sparse.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "ot/kernels/kernels.hpp"
#include "ot/types.hpp"

namespace longgrain::ot {

inline bool is_valid_cost(double cost) { return cost > -kLargestCost; }

[[noreturn]] inline void reject_cost(Index row, Index column, double cost) {
  const std::string entry = std::isnan(cost) ? "nan" : concat(cost);
  reject("cost[", row, ", ", column, "] is ", entry, ", but a cost must be a number above ",
         -kLargestCost, ", or +inf to forbid the pair");
}

// A row's offset is as large as it can be without exceeding any entry in size, so subtracting it
// takes out a constant of either sign and costs no entry its digits.
inline std::vector<double> offsets_for(std::span<const RowScan> scans, bool one_offset) {
  const auto offset_for = [](RowScan scan) {
    if (scan.least_magnitude >= kLargestCost) return 0.0;
    return scan.lowest < 0 ? -scan.least_magnitude : scan.least_magnitude;
  };
  std::vector<double> offsets(scans.size());
  if (one_offset) {
    std::ranges::fill(
        offsets,
        offset_for({std::ranges::min(scans, {}, &RowScan::lowest).lowest,
                    std::ranges::min(scans, {}, &RowScan::least_magnitude).least_magnitude}));
  } else {
    std::ranges::transform(scans, offsets.begin(), offset_for);
  }
  return offsets;
}

}  // namespace longgrain::ot
