#include "ot/tiles/centring.hpp"

#include <algorithm>
#include "ot/median.hpp"

namespace longgrain::ot::tiles {

bool suits_products(const CloudPair& clouds, const Blas& blas) {
  constexpr Index kMostDimensions = Index{1} << 22;  // Beyond this a float32 sum has no digits.
  return (clouds.norm == Norm::kSquared || clouds.norm == Norm::kEuclidean) &&
         clouds.x.dimensions >= kFewestBlasDimensions && clouds.x.dimensions <= kMostDimensions &&
         blas.sgemm != nullptr;
}

std::vector<double> centre_of(const Cloud& cloud) {
  std::vector<double> centre(cloud.dimensions);
  std::vector<double> sample(std::min<Index>(cloud.size(), 63));
  const Index count = std::ssize(sample);
  for (Index axis = 0; axis < cloud.dimensions; ++axis) {
    for (Index k = 0; k < count; ++k) sample[k] = cloud[k * cloud.size() / count][axis];
    centre[axis] = median_of(sample);
  }
  return centre;
}

}  // namespace longgrain::ot::tiles
