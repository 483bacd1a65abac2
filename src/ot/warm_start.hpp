#pragma once

#include "longgrain/ot/result.hpp"
#include "ot/drot/estimate.hpp"

namespace longgrain::ot {

// Checks an earlier result, and adapts it to this problem's costs and masses.
Start start_from_result(const Problem& problem, const Result& earlier, bool transposed,
                        Context& context);

}  // namespace longgrain::ot
