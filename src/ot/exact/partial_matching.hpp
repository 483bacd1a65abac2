#pragma once

#include <utility>
#include <vector>

#include "ot/types.hpp"

namespace longgrain::ot {

// Some rows of a square matrix, each with a column of its own, and the columns' potentials.
struct PartialMatching {
  static constexpr Node kFree = -1;

  static PartialMatching empty(std::vector<double> v) {
    const std::vector<Node> nobody(v.size(), kFree);
    return {std::move(v), nobody, nobody, std::vector<double>(nobody.size())};
  }

  [[nodiscard]] Index size() const { return std::ssize(v); }
  [[nodiscard]] double slack_of(Node row) const { return cost_of[row] - v[column_of[row]]; }

  // Their former partners are not told.
  void pair(Node row, Node column, double cost) {
    column_of[row] = column;
    row_of[column] = row;
    cost_of[row] = cost;
  }

  std::vector<double> v;
  std::vector<Node> column_of;
  std::vector<Node> row_of;
  std::vector<double> cost_of;  // Of each row's pair.
};

}  // namespace longgrain::ot
