#pragma once

#include <span>
#include <vector>

#include "base/blas.hpp"
#include "base/isa.hpp"
#include "ot/points/cloud_pair.hpp"
#include "ot/tiles/factor.hpp"
#include "ot/tiles/panels.hpp"

namespace longgrain::ot {

// Forms any tile of the matrix of distances, in float64 and to about 12 digits. A pair's last
// digits may depend on the tile's shape. Tiles of kGoodRows rows or more run at full speed. Calls
// may run at the same time. The clouds must outlive this.
class DistanceTiles {
 public:
  static constexpr Index kGoodRows = 64;

  DistanceTiles(const CloudPair& clouds, Isa isa);

  // tile[(i - rows.begin) * stride + j - columns.begin] is the distance from x_i to y_j.
  void fill(Range rows, Range columns, double* tile, Index stride) const;

 private:
  struct Centred {
    Centred() = default;
    Centred(Cloud cloud, std::span<const double> centre);

    Cloud points;
    std::vector<double> squares;
  };

  void subtract(Range rows, Range columns, double* tile, Index stride) const;
  void expand(Range rows, Range columns, double* tile, Index stride) const;

  const CloudPair* clouds_;
  tiles::Kernels kernels_;
  tiles::Panels panels_;  // Of y.
  Blas blas_ = current_blas();
  Centred x_;  // These three are empty unless products are taken.
  tiles::Factor<double> y_;
  std::vector<double> y_squares_;
};

}  // namespace longgrain::ot
