// The first pass over the samples, which checks every entry and measures rows and columns.
#include <algorithm>
#include <cmath>
#include <vector>

#include "base/resources.hpp"
#include "base/text.hpp"
#include "sgd/linear/problem.hpp"

namespace longgrain::sgd {
namespace {

void check_columns(Row row, Index at, Index columns) {
  // Most rows are sorted, which makes this a loop with no branch.
  int unsorted = 0;
  for (Index k = 1; k < row.size; ++k) unsorted |= row.column[k] <= row.column[k - 1] ? 1 : 0;
  std::vector<std::int32_t> sorted;
  if (unsorted != 0) {
    sorted.assign(row.column, row.column + row.size);
    std::ranges::sort(sorted);
    row.column = sorted.data();
  }
  if (row.size > 0 && (row.column[0] < 0 || row.column[row.size - 1] >= columns)) {
    reject("row ", at, " of X has a column that is not from 0 to ", columns - 1);
  }
  if (const auto twice = std::ranges::adjacent_find(sorted); twice != sorted.end()) {
    throw RepeatedEntry(
        concat("row ", at, " of X lists column ", *twice, " twice; add up such entries first"));
  }
}

[[noreturn]] void reject_values(Row row, Index at) {
  for (Index k = 0; k < row.size; ++k) {
    if (std::isfinite(row.value[k])) continue;
    reject("X[", at, ", ", row.column[k], "] is ", std::isnan(row.value[k]) ? "NaN" : "infinity",
           ", but must be finite");
  }
  reject("row ", at, " of X is too large to square; scale the features");
}

}  // namespace

void Problem::survey(Context& context) {
  // A part's own counts must be worth their memory, as its sums in the Sweeper are.
  const int parts = std::min(parts_for_loop(context, samples(), row_time() / outputs()),
                             context.team.parts_for(rows.stored(), features() + 1));
  require_memory(16.0 * static_cast<double>(parts * features()),
                 "a count of the features for each thread", "use fewer threads");
  std::vector<Vector> counted;
  counted.reserve(parts);
  for (int part = 0; part < parts; ++part) counted.emplace_back(2 * (features() + 1));
  std::vector<Index> longest(parts);
  row_squares = Vector(samples());
  context.sweep(parts, samples(), row_time() / outputs(), [&](int part, Range range) {
    Index most = longest[part];
    double* counts = counted[part].data();
    for (Index at = range.begin; at < range.end; ++at) {
      rows.prefetch(std::min(at + 3, range.end - 1));
      rows.prefetch_blocks(std::min(at + 1, range.end - 1), counts, 2);
      const Row row = rows.read(at, part);
      check_columns(row, at, features());
      const double row_weight = weight(at);
      double sum = 0;
      for (Index k = 0; k < row.size; ++k) {
        const double square = row.value[k] * row.value[k];
        double* count = counts + (Index{2} * row.column[k]);
        count[0] += 1;
        count[1] += row_weight * square;
        sum += square;
      }
      if (!std::isfinite(sum)) reject_values(row, at);
      row_squares[at] = sum;
      most = std::max(most, row.size);
    }
    longest[part] = most;
  });
  conflicts.largest_term = std::ranges::max(longest);

  usage = std::move(counted[0]);
  for (int part = 1; part < parts; ++part) {
    for_each_index(context, usage.size(), 1, [&](Index at) { usage[at] += counted[part][at]; });
  }
  all_squares =
      sum_over(context, samples(), 1, [&](Index at) { return weight(at) * row_squares[at]; });
  if (!std::isfinite(all_squares)) reject("X is too large to square; scale the features");
}

void Problem::measure_conflicts(Context& context) {
  const auto all = static_cast<double>(samples());
  conflicts.variable_share =
      largest_over(context, features(), 1, [&](Index at) { return touches(at); }) / all;

  // The rows that a row overlaps are at most those of its columns, added up.
  std::vector<double> most(parts_for_loop(context, samples(), row_time() / outputs()));
  const auto measure = [&](int part, Range range) {
    double largest = most[part];
    for (Index at = range.begin; at < range.end && largest < all; ++at) {
      rows.prefetch_blocks(std::min(at + 1, range.end - 1), usage.data(), 2);
      const Row row = rows.read(at, part);
      double overlapping = 1;
      for (Index k = 0; k < row.size; ++k) overlapping += touches(row.column[k]) - 1;
      largest = std::max(largest, overlapping);
    }
    most[part] = largest;
  };
  context.sweep(static_cast<int>(most.size()), samples(), row_time() / outputs(), measure);
  conflicts.overlap_share = std::min(std::ranges::max(most) / all, 1.0);
}

}  // namespace longgrain::sgd
