#include "ot/sparse/sparse_input.hpp"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "base/text.hpp"
#include "ot/cost/entry_rules.hpp"

namespace longgrain::ot {
namespace {

void check_arrays(const SparseCostView& view) {
  if (std::ssize(view.row_start) != view.rows + 1) {
    reject("cost has ", view.row_start.size(), " row starts, but its ", view.rows, " rows need ",
           view.rows + 1);
  }
  if (view.column.size() != view.cost.size()) {
    reject("cost has ", view.column.size(), " column indices and ", view.cost.size(),
           " entries, but must have as many of each");
  }
  Index before = 0;
  for (Index i = 0; i <= view.rows; ++i) {
    if (view.row_start[i] < before || view.row_start[i] > std::ssize(view.cost)) {
      reject("cost's row start ", i, " is ", view.row_start[i], ", but must be from ", before,
             " to ", view.cost.size());
    }
    before = view.row_start[i];
  }
}

using Entry = std::pair<Index, double>;

// Appends a row's allowed pairs. Sorting by cost too makes a sum the same in any order of entries.
RowScan append_row(const SparseCostView& view, Index i, std::vector<Entry>& row, PairList& pairs) {
  row.clear();
  for (Index at = view.row_start[i]; at < view.row_start[i + 1]; ++at) {
    const Index j = view.column[at];
    if (j < 0 || j >= view.columns) {
      reject("cost has an entry at [", i, ", ", j, "], but only ", view.columns, " columns");
    }
    if (!is_valid_cost(view.cost[at])) reject_cost(i, j, view.cost[at]);
    row.emplace_back(j, view.cost[at]);
  }
  if (!std::ranges::is_sorted(row)) std::ranges::sort(row);
  RowScan scan{kInfinity, kInfinity};
  for (auto entry = row.begin(); entry != row.end();) {
    const Index j = entry->first;
    double cost = 0;
    for (; entry != row.end() && entry->first == j; ++entry) cost += entry->second;
    if (!is_valid_cost(cost)) reject_cost(i, j, cost);
    if (cost == kInfinity) continue;
    pairs.columns.push_back(static_cast<Node>(j));
    pairs.costs.push_back(cost);
    scan = {std::min(scan.lowest, cost), std::min(scan.least_magnitude, std::abs(cost))};
  }
  return scan;
}

}  // namespace

std::unique_ptr<SparseCost> read_sparse_input(const SparseCostView& view, bool one_offset,
                                              Context& context) {
  check_arrays(view);
  const Index entries = std::ssize(view.cost);
  require_memory(static_cast<double>(entries) * (sizeof(Node) + sizeof(double)),
                 "a sorted copy of the sparse cost", "allow fewer pairs");
  PairList pairs;
  pairs.columns.reserve(entries);
  pairs.costs.reserve(entries);
  std::vector<Index> row_start(view.rows + 1);
  std::vector<RowScan> scans(view.rows);
  std::vector<Entry> row;
  context.sweep(1, view.rows, 32 * (1 + (entries / view.rows)), [&](int, Range block) {
    for (Index i = block.begin; i < block.end; ++i) {
      scans[i] = append_row(view, i, row, pairs);
      row_start[i + 1] = std::ssize(pairs.costs);
    }
  });
  std::vector<double> offsets = offsets_for(scans, one_offset);
  for (Index i = 0; i < view.rows; ++i) {
    for (Index at = row_start[i]; at < row_start[i + 1]; ++at) pairs.costs[at] -= offsets[i];
  }
  return std::make_unique<SparseCost>(view.columns, std::move(row_start), std::move(pairs),
                                      std::move(offsets));
}

}  // namespace longgrain::ot
