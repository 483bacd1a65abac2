// The steps that every entry point shares, whatever form its costs come in.
#pragma once

#include <memory>
#include <span>

#include "longgrain/ot/solve.hpp"
#include "ot/cost/dense_cost.hpp"
#include "ot/masses.hpp"
#include "ot/objective.hpp"

namespace longgrain::ot {

void check_size(Index rows, Index columns);

// With `options.mass`, they include the border.
Masses masses_for(std::span<const double> a, Index rows, std::span<const double> b, Index columns,
                  const Options& options);

template <class T>
struct Source {
  std::unique_ptr<CostSource> cost;
  const DenseCost<T>* matrix = nullptr;  // The same object, if it is a matrix.
  bool transposed = false;
};

// Solves for a sparse plan. Of the summary, it sets only the status and the method.
template <class T>
Result solve_source(Source<T> source, Masses masses, const Objective& objective,
                    const Options& options, Context& context);

// Fills in the rest of the summary.
Result with_summary(Result result, const Context& context);

}  // namespace longgrain::ot
