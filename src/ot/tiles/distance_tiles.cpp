#include "ot/tiles/distance_tiles.hpp"

#include "ot/points/distance.hpp"

namespace longgrain::ot {

DistanceTiles::DistanceTiles(const CloudPair& clouds, Isa /*isa*/) : clouds_(&clouds) {}

void DistanceTiles::fill(Range rows, Range columns, double* tile, Index stride) const {
  for (Index i = rows.begin; i < rows.end; ++i, tile += stride) {
    for (Index j = columns.begin; j < columns.end; ++j) {
      tile[j - columns.begin] = distance(clouds_->norm, clouds_->x[i], clouds_->y[j].data());
    }
  }
}

}  // namespace longgrain::ot
