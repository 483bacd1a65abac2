#include "ot/exact/near_paths.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

namespace longgrain::ot {

NearPaths::NearPaths(PartialMatching& matching, NearColumns& near)
    : matching_(&matching), near_(&near), labels_(matching.size()), u_(matching.size()) {}

bool NearPaths::augment(Node start, double longest) {
  heap_.clear();
  end_ = PartialMatching::kFree;
  nearest_free_ = longest;
  visit(start, near_->floor(start));
  while (!heap_.empty() && heap_.front().distance < nearest_free_) {
    std::ranges::pop_heap(heap_, std::greater{}, &Event::distance);
    const auto [distance, node] = heap_.back();
    heap_.pop_back();
    if (node < 0) {
      look_further(~node, distance);
    } else if (!std::exchange(labels_[node].settled, true)) {
      const Node row = matching_->row_of[node];
      visit(row, matching_->slack_of(row) - distance);
    }
  }
  if (end_ == PartialMatching::kFree) return false;
  finish_at(end_);
  return true;
}

void NearPaths::visit(Node row, double u) {
  ++visits_;
  u_[row] = u;
  relax(row, near_->list(row), near_->floor(row) - u);
}

// Each look goes at least twice as far, so that even a long way takes few.
void NearPaths::look_further(Node row, double distance) {
  const double further =
      std::min(distance + std::max(2 * near_->reach(row), std::abs(distance)), nearest_free_);
  if (further <= distance) return;
  relax(row, near_->below(row, u_[row] + further, matching_->v), further);
  if (outgrown_.empty() || outgrown_.back() != row) outgrown_.push_back(row);
}

void NearPaths::relax(Node row, NearColumns::List list, double floor_distance) {
  for (std::size_t at = 0; at < list.columns.size(); ++at) {
    const Node column = list.columns[at];
    const double distance = (list.costs[at] - matching_->v[column]) - u_[row];
    Label& label = labels_[column];
    if (distance >= std::min(label.distance, nearest_free_) || label.settled) continue;
    if (label.distance == kInfinity) touched_.push_back(column);
    label = {distance, list.costs[at], row};
    if (matching_->row_of[column] == PartialMatching::kFree) {
      end_ = column;
      nearest_free_ = distance;
    } else {
      push({distance, column});
    }
  }
  if (floor_distance < nearest_free_) push({floor_distance, ~row});
}

void NearPaths::push(Event event) {
  heap_.push_back(event);
  std::ranges::push_heap(heap_, std::greater{}, &Event::distance);
}

void NearPaths::finish_at(Node column) {
  while (column != PartialMatching::kFree) {
    const Label& label = labels_[column];
    const Node given_up = matching_->column_of[label.row];
    matching_->pair(label.row, column, label.cost);
    column = given_up;
  }
  for (const Node passed : touched_) {
    const Label label = std::exchange(labels_[passed], {});
    if (label.settled) matching_->v[passed] -= std::max(nearest_free_ - label.distance, 0.0);
  }
  touched_.clear();
  for (const Node row : outgrown_) near_->renew(row, matching_->v);
  outgrown_.clear();
}

}  // namespace longgrain::ot
