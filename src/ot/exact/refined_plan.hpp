#pragma once

#include <span>
#include <vector>

#include "ot/cost/cost_source.hpp"

namespace longgrain::ot {

// A plan of the coarse problem, split among the members of its groups. It has no costs yet, and
// meets the fine masses nearly. Empty if the members are not known.
std::vector<Arc> refined_plan(std::span<const Arc> plan, const CoarseProblem& coarse);

}  // namespace longgrain::ot
