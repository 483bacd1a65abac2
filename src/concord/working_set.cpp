#include "concord/working_set.hpp"

#include <cmath>
#include <limits>

#include "base/sparse_checks.hpp"

namespace longgrain::concord {
namespace {

struct Pair {
  std::int32_t row;
  std::int32_t column;
  double value;
};

bool comes_before(const Pair& left, const Pair& right) {
  return left.row != right.row ? left.row < right.row : left.column < right.column;
}

// From its upper triangle, in order.
WorkingSet mirrored(const Problem& problem, const std::vector<Pair>& upper) {
  const Index p = problem.table.variables();
  const Index size = (2 * std::ssize(upper)) - p;
  if (size > std::numeric_limits<std::int32_t>::max()) {
    reject("the graph has more than 2^30 candidate edges; use a larger l1");
  }
  problem.job->require_memory(static_cast<double>(size) * kBytesForEachEntry, "the working set",
                              "a larger l1 gives fewer edges");
  Graph w{p, p, std::vector<std::int32_t>(p + 2), std::vector<std::int32_t>(size),
          std::vector<double>(size)};
  for (const auto& [row, column, value] : upper) {
    ++w.row_start[row + 2];
    if (column != row) ++w.row_start[column + 2];
  }
  std::partial_sum(w.row_start.begin(), w.row_start.end(), w.row_start.begin());
  const auto append = [&](std::int32_t row, std::int32_t column, double value) {
    const Index at = w.row_start[row + 1]++;
    w.column[at] = column;
    w.value[at] = value;
  };
  for (const auto& [row, column, value] : upper) {
    append(row, column, value);
    if (column != row) append(column, row, value);
  }
  w.row_start.pop_back();
  return {std::move(w), {}};
}

Pair best_diagonal(const Problem& problem, std::int32_t row) {
  return {row, row, 1 / std::sqrt(problem.curvature(row))};
}

}  // namespace

WorkingSet diagonal_start(const Problem& problem) {
  std::vector<Pair> upper(problem.table.variables());
  for (std::int32_t row = 0; row < std::ssize(upper); ++row) {
    upper[row] = best_diagonal(problem, row);
  }
  return mirrored(problem, upper);
}

void check_graph(GraphView graph, Index variables, std::string_view name) {
  check_row_starts(graph, name);
  if (graph.rows != variables || graph.columns != variables) {
    reject(name, " is ", graph.rows, " x ", graph.columns, ", but X has ", variables, " columns");
  }
  for (Index row = 0; row < variables; ++row) {
    const auto [columns, values] = row_of(graph, row);
    double diagonal = 0;
    for (Index k = 0; k < std::ssize(columns); ++k) {
      const Index least = k == 0 ? 0 : Index{columns[k - 1]} + 1;
      if (columns[k] < least || columns[k] >= variables || !std::isfinite(values[k])) {
        reject("row ", row, " of ", name, " must have finite values, and its columns in order");
      }
      if (columns[k] == row) diagonal = values[k];
    }
    if (diagonal <= 0) {
      reject(name, "[", row, ", ", row, "] is ", diagonal, ", but must be positive");
    }
  }
}

WorkingSet start_from(const Problem& problem, GraphView earlier) {
  // A start so far off must come from data in other units, and is worse than none.
  constexpr double kFarthest = 1e4;
  std::vector<Pair> upper;
  for (std::int32_t row = 0; row < earlier.rows; ++row) {
    const auto [columns, values] = row_of(earlier, row);
    for (Index k = 0; k < std::ssize(columns); ++k) {
      if (std::abs(values[k]) > kFarthest * best_diagonal(problem, row).value) {
        return diagonal_start(problem);
      }
      const bool is_allowed = columns[k] > row && std::isfinite(problem.weights(row, columns[k])) &&
                              !problem.scaling.is_isolated(row) &&
                              !problem.scaling.is_isolated(columns[k]);
      if (columns[k] == row || is_allowed) upper.push_back({row, columns[k], values[k]});
    }
  }
  return mirrored(problem, upper);
}

WorkingSet revise(const Problem& problem, const WorkingSet& set,
                  std::span<const Candidate> candidates, double entry, double exit) {
  const Graph& w = set.w;
  std::vector<Pair> upper;
  for (std::int32_t row = 0; row < w.rows; ++row) {
    for (Index at = w.row_start[row]; at < w.row_start[row + 1]; ++at) {
      const std::int32_t column = w.column[at];
      if (column < row) continue;
      if (w.value[at] != 0 || set.gradient.empty() ||
          std::abs(set.gradient[at]) >= exit * problem.weights(row, column)) {
        upper.push_back({row, column, w.value[at]});
      }
    }
  }
  std::vector<Pair> entering;
  for (const auto& [urgency, row, column] : candidates) {
    if (urgency > entry) entering.push_back({row, column, 0});
  }
  std::vector<Pair> merged(upper.size() + entering.size());
  std::ranges::merge(upper, entering, merged.begin(), comes_before);
  return mirrored(problem, merged);
}

Graph without_zeros(const Graph& w) {
  Graph kept{w.rows, w.columns};
  for (Index row = 0; row < w.rows; ++row) {
    for (Index at = w.row_start[row]; at < w.row_start[row + 1]; ++at) {
      if (w.value[at] == 0) continue;
      kept.column.push_back(w.column[at]);
      kept.value.push_back(w.value[at]);
    }
    kept.row_start.push_back(static_cast<std::int32_t>(kept.value.size()));
  }
  return kept;
}

}  // namespace longgrain::concord
