// Checks a caller's mixing matrices, and keeps what is off their diagonals.
#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "base/text.hpp"
#include "train/tables.hpp"

namespace longgrain::train {
namespace {

constexpr double kTolerance = 1e-6;  // Admits weights that were computed in float32.

void check_sums(const MatrixView<double>& matrix, Index index, const char* line) {
  for (Index i = 0; i < matrix.rows; ++i) {
    double sum = 0;
    for (Index j = 0; j < matrix.columns; ++j) sum += matrix(i, j);
    if (std::abs(sum - 1) > kTolerance) {
      reject(line, " ", i, " of topology[", index, "] sums to ", sum,
             ", but every row and column of a mixing matrix must sum to 1");
    }
  }
}

void check_matrix(const MatrixView<double>& matrix, Index index, Index workers) {
  if (matrix.rows != workers || matrix.columns != workers) {
    reject("topology[", index, "] is ", matrix.rows, " x ", matrix.columns, ", but must be ",
           workers, " x ", workers, ", with a row and a column for each worker");
  }
  for (Index i = 0; i < workers; ++i) {
    for (Index j = 0; j < workers; ++j) {
      if (!std::isfinite(matrix(i, j)) || matrix(i, j) < 0) {
        reject("topology[", index, "][", i, ", ", j, "] is ", matrix(i, j),
               ", but must be finite and at least 0");
      }
    }
  }
  check_sums(matrix, index, "row");
  check_sums(matrix.transposed(), index, "column");
}

// The groups, if the matrix only averages uniformly within some. Large ones then travel cheaply.
std::optional<Lists> as_groups(const MatrixView<double>& matrix, std::span<const int> order) {
  Lists groups;
  std::vector<char> placed(order.size());
  for (const int first : order) {
    if (placed[first] != 0) continue;
    if (matrix(first, first) == 0) return std::nullopt;
    for (const int rank : order) {
      if (matrix(first, rank) == 0) continue;
      if (std::exchange(placed[rank], 1) != 0) return std::nullopt;
      groups.ranks.push_back(rank);
    }
    groups.close();
    const auto group = groups[groups.size() - 1];
    for (const int i : group) {
      for (const int j : group) {
        const double error = (matrix(i, j) * static_cast<double>(group.size())) - 1;
        if (std::abs(error) > kTolerance) return std::nullopt;
      }
    }
  }
  return groups;
}

Phase as_entries(const MatrixView<double>& matrix) {
  Phase phase;
  for (int i = 0; i < matrix.rows; ++i) {
    for (int j = 0; j < matrix.rows; ++j) {
      if (j == i) continue;
      if (matrix(j, i) > 0) phase.targets.ranks.push_back(j);
      if (matrix(i, j) > 0) {
        phase.sources.ranks.push_back(j);
        phase.weights.push_back(matrix(i, j));
      }
    }
    phase.sources.close();
    phase.targets.close();
  }
  return phase;
}

// In a doubly stochastic matrix every edge lies on a cycle, so one search settles it.
void check_connected(const std::vector<Phase>& phases, Index workers) {
  std::vector<char> reached(workers);
  reached[0] = 1;
  for (std::vector<int> open{0}; !open.empty();) {
    const int rank = open.back();
    open.pop_back();
    for (const Phase& phase : phases) {
      for (const int next :
           phase.grouped() ? phase.groups[phase.group_of[rank]] : phase.targets[rank]) {
        if (std::exchange(reached[next], 1) == 0) open.push_back(next);
      }
    }
  }
  if (const auto apart = std::ranges::find(reached, 0); apart != reached.end()) {
    reject("under this topology rank ", apart - reached.begin(),
           " never hears from rank 0, but the matrices together must connect all ranks");
  }
}

}  // namespace

std::vector<Phase> matrix_phases(std::span<const MatrixView<double>> matrices, const Lists& nodes) {
  std::vector<Phase> phases;
  for (const MatrixView<double>& matrix : matrices) {
    check_matrix(matrix, std::ssize(phases), std::ssize(nodes.ranks));
    std::optional<Lists> groups = as_groups(matrix, nodes.ranks);
    phases.push_back(groups ? Phase::of_groups(std::move(*groups)) : as_entries(matrix));
  }
  check_connected(phases, std::ssize(nodes.ranks));
  return phases;
}

}  // namespace longgrain::train
