#include "ot/entropic/point_rows.hpp"

#include <algorithm>
#include <memory>

#include "base/blas.hpp"
#include "base/scramble.hpp"
#include "ot/tiles/distance_tiles.hpp"

namespace longgrain::ot::entropic {
namespace {

// Rows that are formed together share one read of y, but push each other out of the cache.
Index tile_rows_for(Index dimensions) {
  if (dimensions <= 4) return 1;
  return dimensions < kFewestBlasDimensions ? 8 : DistanceTiles::kGoodRows;
}

}  // namespace

CostRows rows_of(const CloudPair& clouds, Isa isa) {
  constexpr double kLeastKernelBytes = 1 << 28;
  constexpr double kKernelBytesPerNode = 1 << 11;
  CostRows cost{clouds.x.size(), clouds.y.size(),
                [tiles = std::make_shared<const DistanceTiles>(clouds, isa)](
                    Range rows, Range columns, double* scratch) {
                  tiles->fill(rows, columns, scratch, columns.size());
                  return scratch;
                }};
  cost.tile_rows = tile_rows_for(clouds.x.dimensions);
  cost.entry_work += clouds.x.dimensions / 4;
  cost.kernel_bytes = std::max(kLeastKernelBytes,
                               kKernelBytesPerNode * static_cast<double>(cost.rows + cost.columns));
  return cost;
}

std::uint64_t checksum(const CloudPair& clouds, Context& context) {
  auto sum = static_cast<std::uint64_t>(clouds.norm);
  for (const Cloud* cloud : {&clouds.x, &clouds.y}) {
    const auto points = row_major(cloud->coordinates.data(), cloud->size(), cloud->dimensions);
    sum = scramble(sum) + checksum(rows_of(points), false, context);
  }
  return sum;
}

}  // namespace longgrain::ot::entropic
