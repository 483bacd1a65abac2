// From the solver's terms (unit mass, offset costs, perhaps transposed) to the caller's.
#pragma once

#include "longgrain/ot/infeasible.hpp"
#include "longgrain/ot/result.hpp"
#include "ot/framing.hpp"
#include "ot/plan/blocked.hpp"
#include "ot/problem.hpp"

namespace longgrain::ot {

// Everything but the summary. Throws Blocked if a node with mass has no allowed pair at all.
Result report_solution(const Problem& problem, Solution solution, Framing framing,
                       Context& context);

Infeasible report_blocked(const Problem& problem, const Blocked& blocked, Framing framing);

}  // namespace longgrain::ot
