// The steps that every entry point shares, whatever form its costs come in.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "longgrain/ot/solve.hpp"
#include "ot/condensed.hpp"
#include "ot/cost/dense_cost.hpp"
#include "ot/cost/dense_input.hpp"
#include "ot/masses.hpp"
#include "ot/methods.hpp"
#include "ot/objective.hpp"

namespace longgrain::ot {

// `working_nodes` of the rows and columns will be in a working set.
void check_size(Index rows, Index columns, Index working_nodes);
inline void check_size(Index rows, Index columns) { check_size(rows, columns, rows + columns); }

// With `options.mass`, they include the border.
Masses masses_for(std::span<const double> a, Index rows, std::span<const double> b, Index columns,
                  const Options& options);

// Whether the options ask for no more than the cheapest plan that moves all the mass.
inline bool is_plain(const Options& options) {
  return options.reg.empty() && !options.mass && options.method == Method::kAuto;
}

// A penalty on columns needs them to stay columns, and in a partial problem a row's offset would
// change the plan.
inline DenseReading reading_for(const Objective& objective, const Options& options) {
  return {.may_transpose = !objective.couples_a_column(), .one_offset = options.mass.has_value()};
}

template <class T>
struct Source {
  std::unique_ptr<CostSource> cost;
  const DenseCost<T>* matrix = nullptr;  // The same object, if it is a matrix.
  bool transposed = false;
  bool is_geometric = false;  // Then coarse levels give a start that few earlier results beat.
  std::optional<Condensed> condensed;  // What to solve in its place.

  // A method for the structure of these costs, which takes the place of the others if is_plain.
  std::function<Solution(const Problem&, Context&)> shortcut;

  MakeIterate make_iterate;
};

// Solves for a sparse plan. Of the summary, it sets only the status and the method.
template <class T>
Result solve_source(Source<T> source, Masses masses, const Objective& objective,
                    const Options& options, Context& context);

// Fills in the rest of the summary.
Result with_summary(Result result, const Context& context);

}  // namespace longgrain::ot
