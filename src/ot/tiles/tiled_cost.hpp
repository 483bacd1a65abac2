#pragma once

#include <memory>

#include "ot/cost/cost_source.hpp"
#include "ot/points/cloud_pair.hpp"

namespace longgrain::ot {

// Whether the clouds have so many dimensions that a tree would prune too little.
bool needs_tiles(const CloudPair& clouds);

// The distances with no matrix, from tiles that are formed as passes need them. A pair's cost is
// what `distance` gives, so transforms are exact. The clouds come in spatial order.
std::unique_ptr<CostSource> make_tiled_cost(CloudPair clouds, Context& context);

}  // namespace longgrain::ot
