#pragma once

#include <span>

#include "base/context.hpp"
#include "longgrain/ot/solve.hpp"
#include "ot/points/cloud_pair.hpp"

namespace longgrain::ot {

// `solve_points` on the CPU, once the points have been read.
Result solve_clouds(CloudPair clouds, std::span<const double> a, std::span<const double> b,
                    const Options& options, Context& context);

}  // namespace longgrain::ot
