#pragma once

#include <optional>

#include "ot/drot/estimate.hpp"

namespace longgrain::ot {

// The optimum with its proof. With `tol`, stops sooner if the relative gap gets that low.
Solution solve_exact(const Problem& problem, Start start, std::optional<double> tol,
                     Context& context);

}  // namespace longgrain::ot
