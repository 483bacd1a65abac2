#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "ot/cost/dense_cost.hpp"
#include "ot/exact/partial_matching.hpp"

namespace longgrain::ot {

// Keeps a partial matching in which each row has a column of least cost - v, and grows it by
// shortest paths (Jonker and Volgenant, 1987). Each step is one vector pass over a whole row.
template <class T>
class DensePaths {
 public:
  DensePaths(const DenseCost<T>& cost, std::vector<double> v, Isa isa)
      : cost_(&cost),
        kernels_(kernels_for<T>(isa)),
        size_(cost.rows()),
        v_(std::move(v)),
        column_of_(size_, kFree),
        row_of_(size_, kFree),
        free_columns_(ceil_div(size_, kChunk), ~std::uint64_t{0}),
        nearest_(free_columns_.size()) {}

  // Matches one more row by Dijkstra's method. False if it can reach no free column.
  bool augment(Node start) {
    distance_.assign(size_, kInfinity);
    open_v_ = v_;
    visits_.assign(1, {start, kFree, 0, 0});
    for (;;) {
      const Visit& visit = visits_.back();
      const double distance = kernels_.relax_row(cost_->row(visit.row, visit.u), open_v_.data(),
                                                 distance_.data(), nearest_.data(), size_);
      if (distance >= kLargestCost) return false;
      const Node column = nearest_column();
      const Node row = row_of_[column];
      if (row == kFree) {
        flip_path(column);
        for (const Visit& passed : std::span(visits_).subspan(1)) {
          v_[passed.column] += passed.distance - distance;
        }
        return true;
      }
      open_v_[column] = kAbsent;
      distance_[column] = kInfinity;
      visits_.push_back({row, column, distance, slack(row, column) - distance});
    }
  }

  [[nodiscard]] Index latest_search() const { return std::ssize(visits_); }

  // Once every row is matched.
  [[nodiscard]] PartialMatching finish() && {
    std::vector<double> costs(size_);
    for (Node row = 0; row < size_; ++row) costs[row] = entry(row, column_of_[row]);
    return {std::move(v_), std::move(column_of_), std::move(row_of_), std::move(costs)};
  }

 private:
  static constexpr Node kFree = PartialMatching::kFree;

  // A row that the search has reached, through the column that it is matched to.
  struct Visit {
    Node row;
    Node column;
    double distance;
    double u;  // Such that slack - u is the distance to a column by way of this row.
  };

  [[nodiscard]] double entry(Node row, Node column) const {
    return cost_->matrix()(row, column) - cost_->row_offsets()[row];
  }
  [[nodiscard]] double slack(Node row, Node column) const {
    return entry(row, column) - v_[column];
  }

  // Of several, a free one: among ties, that keeps the search short.
  [[nodiscard]] Node nearest_column() const {
    Node found = 0;
    for (Node chunk = 0; chunk < std::ssize(nearest_); ++chunk) {
      const std::uint64_t free = nearest_[chunk] & free_columns_[chunk];
      if (free != 0) return (chunk * kChunk) + std::countr_zero(free);
      found = nearest_[chunk] != 0 ? (chunk * kChunk) + std::countr_zero(nearest_[chunk]) : found;
    }
    return found;
  }

  // The path is short, so finding each step again is cheaper than recording them all in the kernel.
  void flip_path(Node column) {
    free_columns_[column / kChunk] &= ~(std::uint64_t{1} << (column % kChunk));
    for (std::span<const Visit> earlier = visits_; !earlier.empty();) {
      std::size_t best = 0;
      double shortest = kInfinity;
      for (std::size_t at = 0; at < earlier.size(); ++at) {
        const double distance = slack(earlier[at].row, column) - earlier[at].u;
        best = distance < shortest ? at : best;
        shortest = std::min(shortest, distance);
      }
      row_of_[column] = earlier[best].row;
      column = std::exchange(column_of_[earlier[best].row], column);
      earlier = earlier.first(best);
    }
  }

  const DenseCost<T>* cost_;
  Kernels<T> kernels_;
  Index size_;
  std::vector<double> v_;
  std::vector<Node> column_of_;
  std::vector<Node> row_of_;
  std::vector<std::uint64_t> free_columns_;
  std::vector<std::uint64_t> nearest_;
  std::vector<double> distance_;
  std::vector<double> open_v_;  // kAbsent for the columns that the search has passed.
  std::vector<Visit> visits_;
};

}  // namespace longgrain::ot
