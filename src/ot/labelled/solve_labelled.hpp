#pragma once

#include <span>

#include "longgrain/ot/solve.hpp"
#include "ot/labelled/labelled_cost.hpp"

namespace longgrain::ot {

// `solve_points` with the pairs that the labels rule out forbidden, for domain adaptation. It is
// for balanced problems with Quadratic, GroupLasso or no regulariser, and takes no warm start.
Result solve_labelled(CloudPair clouds, Labels labels, std::span<const double> a,
                      std::span<const double> b, const Options& options);

}  // namespace longgrain::ot
