#pragma once

#include "base/bucket_sort.hpp"
#include "ot/sparse/sparse_cost.hpp"

namespace longgrain::ot {

// The rows by their distance from one end of the graph, one connected part after another. Rows
// that share a column lie in the same level or in adjacent ones.
Buckets<Node> rows_by_level(const SparseCost& cost, Monitor& monitor);

}  // namespace longgrain::ot
