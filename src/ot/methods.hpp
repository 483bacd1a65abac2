#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "longgrain/ot/solve.hpp"
#include "ot/cost/dense_cost.hpp"
#include "ot/drot/dense_iterate.hpp"
#include "ot/drot/estimate.hpp"

namespace longgrain::ot {

// For costs that dense DROT should step on where they lie. With no penalty, it gets an empty one.
using MakeIterate =
    std::function<std::unique_ptr<DenseIterate>(const Problem&, const Penalty&, Context&)>;

// Chooses the solver and runs it. `matrix` is the problem's cost source if that is a plain matrix,
// and null otherwise. `make_iterate` may be empty. T is the precision of the caller's costs.
template <class T>
Solved run_method(const Problem& problem, const DenseCost<T>* matrix,
                  const MakeIterate& make_iterate, std::optional<Start> start,
                  const Options& options, Context& context);

}  // namespace longgrain::ot
