#pragma once

#include <span>

#include "base/context.hpp"
#include "ot/objective.hpp"
#include "ot/points/cloud_pair.hpp"

namespace longgrain::ot {

// Rejects the regularisers that need a cost matrix.
void check_terms_for_points(const Objective& objective);

// `solve_points` on the CPU, once the points have been read.
Result solve_clouds(CloudPair clouds, std::span<const double> a, std::span<const double> b,
                    const Options& options, Context& context);

}  // namespace longgrain::ot
