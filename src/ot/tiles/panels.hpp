#pragma once

#include <span>
#include <vector>

#include "base/aligned_vector.hpp"
#include "base/isa.hpp"
#include "ot/nodes.hpp"
#include "ot/points/cloud.hpp"
#include "ot/tiles/kernels/kernels.hpp"

namespace longgrain::ot::tiles {

// A copy of some points, laid out so that a vector holds one coordinate of several.
class Panels {
 public:
  Panels(Norm norm, Isa isa) : norm_(norm), kernels_(kernels_for(isa)) {}

  void assign(const Cloud& cloud, std::span<const Node> members);

  // tile[r * stride + k - members.begin] is just what `distance` gives for points[r] and member k.
  void distances(std::span<const double* const> points, Range members, double* tile,
                 Index stride) const;

 private:
  Norm norm_;
  Kernels kernels_;
  Index dimensions_ = 0;
  AlignedVector<double> coordinates_;
};

}  // namespace longgrain::ot::tiles
