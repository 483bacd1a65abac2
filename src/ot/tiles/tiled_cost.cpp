#include "ot/tiles/tiled_cost.hpp"

#include <utility>

#include "ot/points/point_cost.hpp"

namespace longgrain::ot {

bool needs_tiles(const CloudPair& clouds) { return clouds.x.dimensions > 8; }

std::unique_ptr<CostSource> make_tiled_cost(CloudPair clouds, Context& context) {
  return std::make_unique<PointCost>(std::move(clouds.x), std::move(clouds.y), clouds.norm,
                                     context.isa);
}

}  // namespace longgrain::ot
