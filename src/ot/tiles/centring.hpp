// Distances through matrix products need points near the origin, or the expanded square cancels.
#pragma once

#include <vector>

#include "base/blas.hpp"
#include "ot/points/cloud_pair.hpp"

namespace longgrain::ot::tiles {

// Whether products by that BLAS can give the clouds' distances, and faster than subtraction.
bool suits_products(const CloudPair& clouds, const Blas& blas);

// Each coordinate's median over a sample. An outlier would drag the mean away from all the rest.
std::vector<double> centre_of(const Cloud& cloud);

}  // namespace longgrain::ot::tiles
