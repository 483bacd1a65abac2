#pragma once

#include <memory>

#include "longgrain/ot/sparse.hpp"
#include "ot/sparse/sparse_cost.hpp"

namespace longgrain::ot {

// Checks the caller's arrays and every entry, and copies the allowed pairs into a cost source.
// `one_offset` gives all rows the same offset.
std::unique_ptr<SparseCost> read_sparse_input(const SparseCostView& view, bool one_offset,
                                              Context& context);

}  // namespace longgrain::ot
