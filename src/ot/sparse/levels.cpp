#include "ot/sparse/levels.hpp"

#include <utility>
#include <vector>

namespace longgrain::ot {
namespace {

Buckets<Pair> by_column(const SparseCost& cost) {
  std::vector<Pair> pairs;
  pairs.reserve(cost.size());
  for (Node i = 0; i < cost.rows(); ++i) {
    cost.for_row(i, [&](Node j, double) { pairs.push_back({i, j}); });
  }
  return bucket_sort<Pair>(pairs, cost.columns(), [](Pair pair) { return pair.column; });
}

// Breadth first, from one row after another. No row is visited twice.
class Search {
 public:
  Search(const SparseCost& cost, const Buckets<Pair>& columns)
      : cost_(&cost), columns_(&columns), row_seen_(cost.rows()), column_seen_(cost.columns()) {}

  [[nodiscard]] bool has_seen(Node row) const { return row_seen_[row]; }
  [[nodiscard]] Buckets<Node> levels() && { return std::move(levels_); }

  // Returns a farthest row.
  Node run_from(Node first, Monitor& monitor) {
    visit(first);
    while (levels_.start.back() < std::ssize(levels_.items)) {
      monitor.poll();
      const Range level{levels_.start.back(), std::ssize(levels_.items)};
      levels_.start.push_back(level.end);
      for (Index at = level.begin; at < level.end; ++at) {
        cost_->for_row(levels_.items[at], [this](Node j, double) { cross(j); });
      }
    }
    return levels_.items.back();
  }

 private:
  void visit(Node row) {
    if (row_seen_[row]) return;
    row_seen_[row] = true;
    levels_.items.push_back(row);
  }

  void cross(Node column) {
    if (column_seen_[column]) return;
    column_seen_[column] = true;
    for (const Pair pair : (*columns_)[column]) visit(pair.row);
  }

  const SparseCost* cost_;
  const Buckets<Pair>* columns_;
  std::vector<bool> row_seen_;
  std::vector<bool> column_seen_;
  Buckets<Node> levels_{{0}, {}};
};

}  // namespace

Buckets<Node> rows_by_level(const SparseCost& cost, Monitor& monitor) {
  const Buckets<Pair> columns = by_column(cost);
  Search for_ends(cost, columns);
  Search for_levels(cost, columns);
  for (Node i = 0; i < cost.rows(); ++i) {
    if (!for_ends.has_seen(i)) for_levels.run_from(for_ends.run_from(i, monitor), monitor);
  }
  return std::move(for_levels).levels();
}

}  // namespace longgrain::ot
