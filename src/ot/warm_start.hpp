#pragma once

#include <optional>

#include "longgrain/ot/result.hpp"
#include "ot/drot/estimate.hpp"
#include "ot/framing.hpp"

namespace longgrain::ot {

// These throw std::invalid_argument unless a warm start is well formed and of that shape.
void check_potentials(const std::vector<double>& potentials, Index count, const char* name);
void check_warm_start(const Result& earlier, Index rows, Index columns);

// Checks an earlier result, and adapts it to this problem's costs and masses. Returns nothing
// if it would be far worse than no start.
std::optional<Start> start_from_result(const Problem& problem, const Result& earlier,
                                       Framing framing, Context& context);

}  // namespace longgrain::ot
