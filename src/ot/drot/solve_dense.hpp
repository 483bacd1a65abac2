#pragma once

#include <optional>

#include "ot/drot/dense_iterate.hpp"
#include "ot/drot/estimate.hpp"

namespace longgrain::ot {

// Dense DROT, until a rounded plan is within `tol` of a proved lower bound.
Solution solve_dense(const Problem& problem, DenseIterate& iterate, std::optional<Start> warm_start,
                     double tol, Context& context);

}  // namespace longgrain::ot
