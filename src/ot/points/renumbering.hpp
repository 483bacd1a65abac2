#pragma once

#include <span>
#include <vector>

#include "longgrain/ot/result.hpp"
#include "ot/types.hpp"

namespace longgrain::ot {

// The values in that order: entry k is values[order[k]].
template <class T>
std::vector<T> in_order(std::span<const T> values, std::span<const Node> order) {
  std::vector<T> ordered;
  ordered.reserve(order.size());
  for (const Node node : order) ordered.push_back(values[node]);
  return ordered;
}

// The order that undoes this one.
std::vector<Node> inverse(std::span<const Node> order);

// The same result with its rows and columns in those orders. Its plan may be empty.
Result in_order(const Result& result, std::span<const Node> rows, std::span<const Node> columns);

}  // namespace longgrain::ot
