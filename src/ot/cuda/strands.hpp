#pragma once

#include <span>
#include <vector>

#include "ot/cuda/kernels/dense.hpp"

namespace longgrain::ot::cuda {

// Packs consecutive groups of rows into bands, and returns kStrands strands for each band.
std::vector<Strand> strands_for(std::span<const Index> group_ends);

}  // namespace longgrain::ot::cuda
