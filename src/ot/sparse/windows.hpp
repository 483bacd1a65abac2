#pragma once

#include <optional>
#include <span>

#include "longgrain/ot/result.hpp"
#include "ot/sparse/sparse_cost.hpp"

namespace longgrain::ot {

// A warm start for a long, thin graph, such as a band. There a pivot takes time in proportion to
// the graph's length, and news from splitting crawls along it. But every plan sends the same net
// mass across each cut, so `feasible`, any plan at all, splits the problem into short, overlapping
// windows. Away from its ends, a window's optimum is nearly that of the whole.
//
// Empty if the graph is not one long strand, or if the budget runs out.
std::optional<Result> start_from_windows(const SparseCost& cost, std::span<const Shipment> feasible,
                                         Context& context);

}  // namespace longgrain::ot
