#pragma once

#include "ot/drot/estimate.hpp"

namespace longgrain::ot {

// Turns the start of an unregularised problem into one of this problem: raises v until each column
// attracts its mass, and spreads that mass in proportion to Z. One that has a plan is kept.
Estimate lift(const Problem& problem, Start start, Context& context);

}  // namespace longgrain::ot
