#pragma once

#include <optional>

#include "longgrain/ot/solve.hpp"
#include "ot/cost/dense_cost.hpp"
#include "ot/drot/estimate.hpp"

namespace longgrain::ot {

struct Solved {
  Solution solution;
  const char* method = "";
};

// Chooses the solver and runs it. `matrix` is the problem's cost source if that is a plain matrix,
// and null otherwise. T is the precision of the caller's costs.
template <class T>
Solved run_method(const Problem& problem, const DenseCost<T>* matrix, std::optional<Start> start,
                  const Options& options, Context& context);

}  // namespace longgrain::ot
