#include "ot/tiles/distance_tiles.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/resources.hpp"
#include "ot/tiles/centring.hpp"

namespace longgrain::ot {

DistanceTiles::Centred::Centred(Cloud cloud, std::span<const double> centre)
    : points(std::move(cloud)), squares(points.size()) {
  double* coordinate = points.coordinates.data();
  for (double& square : squares) {
    for (const double origin : centre) {
      *coordinate -= origin;
      square += *coordinate * *coordinate;
      ++coordinate;
    }
  }
}

DistanceTiles::DistanceTiles(const CloudPair& clouds, Isa isa)
    : clouds_(&clouds), kernels_(tiles::kernels_for(isa)), panels_(clouds.norm, isa) {
  const auto numbers = clouds.x.coordinates.size() + (3 * clouds.y.coordinates.size());
  require_memory(static_cast<double>(numbers * sizeof(double)), "the copies of x and y",
                 "use fewer points or coordinates");
  const std::vector<Node> all = nodes_in({0, clouds.y.size()});
  panels_.assign(clouds.y, all);
  if (!tiles::suits_products(clouds, blas_)) return;
  const std::vector<double> centre = tiles::centre_of(clouds.y);
  {
    Centred y(clouds.y, centre);
    y_ = {y.points.coordinates, clouds.y.dimensions, all};
    y_squares_ = std::move(y.squares);
  }
  x_ = {clouds.x, centre};
}

void DistanceTiles::fill(Range rows, Range columns, double* tile, Index stride) const {
  constexpr Index kThinnestProduct = 8;
  if (x_.squares.empty() || std::min(rows.size(), columns.size()) < kThinnestProduct) {
    subtract(rows, columns, tile, stride);
    return;
  }
  constexpr Index kRows = 128;  // A product of this shape is still in cache when it is expanded.
  constexpr Index kColumns = 256;
  for (Index j = columns.begin; j < columns.end; j += kColumns) {
    for (Index i = rows.begin; i < rows.end; i += kRows) {
      expand({i, std::min(i + kRows, rows.end)}, {j, std::min(j + kColumns, columns.end)},
             tile + ((i - rows.begin) * stride) + (j - columns.begin), stride);
    }
  }
}

void DistanceTiles::subtract(Range rows, Range columns, double* tile, Index stride) const {
  std::array<const double*, kGoodRows> points;  // NOLINT(*-member-init): set before it is read
  for (Index first = rows.begin; first < rows.end; first += kGoodRows) {
    const Index count = std::min(kGoodRows, rows.end - first);
    for (Index r = 0; r < count; ++r) points[r] = clouds_->x[first + r].data();
    panels_.distances(std::span(points).first(count), columns,
                      tile + ((first - rows.begin) * stride), stride);
  }
}

void DistanceTiles::expand(Range rows, Range columns, double* tile, Index stride) const {
  constexpr Index kStretch = 64;  // So many entries are taken again if one of them cancels.
  y_.multiply(blas_, x_.points[rows.begin].data(), rows.size(), columns, tile, stride);
  for (Index i = rows.begin; i < rows.end; ++i) {
    for (Index j = columns.begin; j < columns.end; j += kStretch) {
      const Range stretch{j, std::min(j + kStretch, columns.end)};
      double* row = tile + ((i - rows.begin) * stride) + (j - columns.begin);
      const bool root = clouds_->norm == Norm::kEuclidean;
      if (!kernels_.expand({row, stretch.size(), x_.squares[i], &y_squares_[j], root})) {
        subtract({i, i + 1}, stretch, row, stride);
      }
    }
  }
}

}  // namespace longgrain::ot
