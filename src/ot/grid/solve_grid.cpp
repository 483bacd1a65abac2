#include <algorithm>
#include <memory>
#include <utility>

#include "base/text.hpp"
#include "longgrain/ot/grid.hpp"
#include "ot/grid/grid_cost.hpp"
#include "ot/grid/neighbour_flow.hpp"
#include "ot/pipeline.hpp"
#include "ot/points/distinct_points.hpp"
#include "ot/points/solve_clouds.hpp"

namespace longgrain::ot {
namespace {

void check_shape(GridView grid, const char* name) {
  double cells = 1;
  for (const Index length : grid.shape) {
    if (length < 1) reject(name, " has an axis of length ", length, ", but each needs a cell");
    cells *= static_cast<double>(length);
  }
  if (grid.shape.empty()) reject(name, " has no axes, but needs at least one");
  if (cells != static_cast<double>(grid.masses.size())) {
    reject(name, " has ", grid.masses.size(), " masses, but its shape has ", cells, " cells");
  }
}

MatrixView<double> view_of(const Cloud& cloud) {
  return row_major(cloud.coordinates.data(), cloud.size(), cloud.dimensions);
}

// A flow takes as long for an empty cell as for any other.
bool suits_flow(const Lattice& hull, Index filled, Norm norm) {
  constexpr double kSparsest = 8;
  double cells = 1;
  for (const std::vector<double>& axis : hull.axes) cells *= static_cast<double>(axis.size());
  return (norm == Norm::kCityblock || norm == Norm::kChebyshev) &&
         cells <= std::min(kSparsest * static_cast<double>(filled), kMaxNodes / 2.0);
}

}  // namespace

Result solve_grid(GridView a, GridView b, Metric metric, const Options& options) {
  constexpr Index kMostAxes = 3;  // In more, a cell has too many neighbours.
  constexpr Index kSparsest = 4;  // Trees take no time for an empty cell, and the transforms do.
  Context context(options);
  check_shape(a, "a");
  check_shape(b, "b");
  if (a.shape.size() != b.shape.size()) {
    reject("a has ", a.shape.size(), " axes and b has ", b.shape.size(),
           ", but they must have the same");
  }
  if (metric == Metric::kCosine) {
    reject("metric is 'cosine', but that has no meaning for a grid's first cell");
  }
  const Index rows = std::ssize(a.masses);
  const Index columns = std::ssize(b.masses);
  const Index filled = count_with_mass(a.masses) + count_with_mass(b.masses);
  check_size(rows, columns, 0);
  const Lattice from = Lattice::regular(a.shape);
  const Lattice to = Lattice::regular(b.shape);
  if (options.device) {
    return solve_points(view_of(from.cells()), view_of(to.cells()), a.masses, b.masses, metric,
                        options);
  }
  const Norm norm = norm_of(metric);
  const Lattice hull = hull_of(from, to);
  const bool is_flow = is_plain(options) && suits_flow(hull, filled, norm);
  if (from.dimensions() == 1 || from.dimensions() > kMostAxes || !options.reg.empty() ||
      (norm != Norm::kSquared && !is_flow)) {
    return solve_clouds({from.cells(), to.cells(), norm}, a.masses, b.masses, options, context);
  }

  const Objective objective = read_objective(options, rows, columns, context);
  Masses masses = masses_for(a.masses, rows, b.masses, columns, options);
  Source<double> source{.is_geometric = true};
  if (is_flow) {
    check_size(rows, columns, 2 * hull.size());
    source.shortcut = [&](const Problem& problem, Context& running) {
      return solve_neighbour_flow(problem, from, to, norm, running);
    };
  } else if (kSparsest * filled < rows + columns) {
    check_size(rows, columns, filled);
    source.condensed = distinct_points({from.cells(), to.cells(), norm}, masses, context);
  } else {
    check_size(rows, columns);
  }
  source.cost = std::make_unique<GridCost>(from, to, norm);
  return with_summary(
      solve_source(std::move(source), std::move(masses), objective, options, context), context);
}

}  // namespace longgrain::ot
