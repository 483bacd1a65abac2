// Costs that are formed from points, a tile at a time, whenever they are read.
#pragma once

#include <cstdint>

#include "ot/entropic/cost_rows.hpp"
#include "ot/points/cloud_pair.hpp"

namespace longgrain::ot::entropic {

// The clouds must outlive the result.
CostRows rows_of(const CloudPair& clouds, Isa isa);

std::uint64_t checksum(const CloudPair& clouds, Context& context);

}  // namespace longgrain::ot::entropic
