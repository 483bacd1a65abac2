#include "ot/working_set.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>
#include <utility>

namespace longgrain::ot {

void WorkingSet::assign(std::vector<Arc> plan, const CostSource& cost) {
  const auto position = [](const Arc& arc) { return std::tuple(arc.column, arc.row); };
  std::ranges::sort(plan, {}, position);
  plan.erase(std::ranges::unique(plan, {}, position).begin(), plan.end());
  arcs_ = std::move(plan);
  holds_all_ = false;
  gather_and_index(cost);
}

void WorkingSet::assign_all(const Potentials& potentials, const CostSource& cost) {
  arcs_.clear();
  arcs_.reserve(rows_ * columns());
  for (Node j = 0; j < columns(); ++j) {
    for (Node i = 0; i < rows_ && potentials.v[j] != kAbsent; ++i) {
      if (potentials.u[i] != kAbsent) arcs_.push_back({.row = i, .column = j});
    }
  }
  holds_all_ = true;
  gather_and_index(cost);
}

void WorkingSet::gather_and_index(const CostSource& cost) {
  cost.gather(arcs_);
  std::erase_if(arcs_, [](const Arc& arc) { return arc.cost >= kLargestCost; });
  std::ranges::fill(start_, 0);
  for (const Arc& arc : arcs_) ++start_[arc.column + 1];
  std::partial_sum(start_.begin(), start_.end(), start_.begin());
}

Buckets<Arc> WorkingSet::take_scratch() {
  return {std::vector<Index>(start_.size()), std::move(merged_)};
}

void WorkingSet::replace(Buckets<Arc> columns) {
  start_ = std::move(columns.start);
  merged_ = std::exchange(arcs_, std::move(columns.items));
  holds_all_ = false;
}

std::span<const Arc> WorkingSet::merge(std::span<const Arc> pairs, Idle idle,
                                       const CostSource& cost) {
  std::vector<Index> pair_end(columns() + 1);
  for (const Arc& pair : pairs) ++pair_end[pair.column + 1];
  std::partial_sum(pair_end.begin(), pair_end.end(), pair_end.begin());
  std::vector<Node> pair_rows(pairs.size());
  for (const Arc& pair : pairs) pair_rows[pair_end[pair.column]++] = pair.row;

  // Both loops write every candidate and advance only past those they keep: nothing to mispredict.
  merged_.resize(arcs_.size() + pairs.size() + 1);
  added_.resize(pairs.size() + 1);
  added_place_.resize(pairs.size() + 1);
  std::vector<Node> named_in(rows_, -1);  // The column that names a row and still lacks it.
  Index size = 0;
  Index count = 0;
  Index old = 0;
  for (Node j = 0; j < columns(); ++j) {
    const Range named{j == 0 ? 0 : pair_end[j - 1], pair_end[j]};
    for (Index at = named.begin; at < named.end; ++at) named_in[pair_rows[at]] = j;
    for (; old < start_[j + 1]; ++old) {
      const Arc& arc = arcs_[old];
      const bool named_again = std::exchange(named_in[arc.row], -1) == j;
      merged_[size] = arc;
      size += static_cast<Index>(named_again) | static_cast<Index>(arc.flow > 0) |
              static_cast<Index>(idle == Idle::kKeep);
    }
    for (Index at = named.begin; at < named.end; ++at) {
      const auto is_new = static_cast<Index>(std::exchange(named_in[pair_rows[at]], -1) == j);
      added_[count] = {.row = pair_rows[at], .column = j};
      added_place_[count] = size;
      count += is_new;
      size += is_new;
    }
    start_[j + 1] = size;
  }
  const std::span<Arc> added = std::span(added_).first(count);
  cost.gather(added);
  for (Index at = 0; at < count; ++at) merged_[added_place_[at]] = added[at];
  merged_.resize(size);
  arcs_.swap(merged_);
  holds_all_ = holds_all_ && idle == Idle::kKeep;
  return added;
}

}  // namespace longgrain::ot
