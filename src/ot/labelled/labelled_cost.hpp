#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "ot/cost/cost_source.hpp"
#include "ot/points/cloud_pair.hpp"

namespace longgrain::ot {

// A column may draw only on the rows of its own class. If that is kUnknown, it may draw on those of
// every class under `open_classes`.
struct Labels {
  static constexpr std::int64_t kUnknown = -1;

  std::vector<std::int64_t> rows;
  std::vector<std::int64_t> columns;
  std::int64_t open_classes = 0;
};

// The run of nodes that has the label of `first`.
Range class_at(std::span<const std::int64_t> sorted_labels, Index first);

// The distances, and infinity for the pairs that the labels forbid. The points come sorted by
// label, and each class in spatial order.
std::unique_ptr<CostSource> make_labelled_cost(CloudPair clouds, Labels labels, Context& context);

}  // namespace longgrain::ot
