#include "ot/grid/neighbour_flow.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "ot/exact/network_simplex.hpp"
#include "ot/grid/thinning.hpp"
#include "ot/grid/tree_routing.hpp"
#include "ot/points/distance.hpp"

namespace longgrain::ot {
namespace {

// From each cell to itself and to each neighbour, in the order of the cells.
std::vector<Arc> neighbour_arcs(const Lattice& lattice, Norm norm) {
  const Cloud cells = lattice.cells();
  std::vector<Arc> arcs;
  for (Node cell = 0; cell < cells.size(); ++cell) {
    const std::size_t first = arcs.size();
    arcs.push_back({cell, cell});
    for (Index axis = 0; axis < lattice.dimensions(); ++axis) {
      const auto stride = static_cast<Node>(lattice.stride(axis));
      const std::size_t last = norm == Norm::kChebyshev ? arcs.size() : first + 1;
      for (std::size_t at = first; at < last; ++at) {
        const Node beside = arcs[at].column;
        if (cells[cell][axis] > lattice.axes[axis].front()) arcs.push_back({cell, beside - stride});
        if (cells[cell][axis] < lattice.axes[axis].back()) arcs.push_back({cell, beside + stride});
      }
    }
  }
  for (Arc& arc : arcs) arc.cost = distance(norm, cells[arc.row], cells[arc.column].data());
  return arcs;
}

// Lowers the potentials until no arc is violated, and so no pair of cells. On a box, a shortest
// walk can take all its steps to later cells first, so one sweep each way is enough.
void make_feasible(std::span<const Arc> arcs, std::span<double> potentials) {
  const auto relax = [&](const Arc& arc) {
    potentials[arc.row] = std::min(potentials[arc.row], arc.cost + potentials[arc.column]);
  };
  std::ranges::for_each(arcs, relax);
  for (std::size_t at = arcs.size(); at-- > 0;) relax(arcs[at]);
}

// Each cell is a row and a column, joined by so much extra mass that any amount can pass through.
std::vector<Link> joined_halves(const Masses& masses) {
  const auto cells = static_cast<Node>(masses.rows.units.size());
  const Units extra = masses.total_units + 1;
  std::vector<Link> links(2 * static_cast<std::size_t>(cells));
  for (Node cell = 0; cell < cells; ++cell) {
    const Units spare = masses.rows.units[cell] - masses.columns.units[cell];
    const auto [top, below] =
        spare >= 0 ? std::pair(cell, cells + cell) : std::pair(cells + cell, cell);
    links[top] = {2 * cells, std::abs(spare)};
    links[below] = {top, extra};
  }
  return links;
}

struct Flow {
  NetworkSimplex simplex;
  std::vector<double> potentials;  // u, and minus v. They are feasible.
  bool optimal = false;
};

Flow solve_flow(const Lattice& lattice, const Masses& masses, Norm norm, Context& context);

std::vector<double> potentials_from_coarser(const Lattice& lattice, std::span<const double> a,
                                            std::span<const double> b, Index cells, Norm norm,
                                            Context& context) {
  constexpr Index kFewestCells = 16;
  const Index size = lattice.size();
  if (size <= cells) {
    return solve_flow(lattice, make_masses(a, size, b, size, kEpsilon), norm, context).potentials;
  }
  const std::optional<Thinning> thinning = Thinning::of(lattice);
  if (!thinning || size <= kFewestCells) return std::vector<double>(size);
  return thinning->interpolate(potentials_from_coarser(thinning->coarse(), thinning->add_up(a),
                                                       thinning->add_up(b), cells, norm, context));
}

Flow solve_flow(const Lattice& lattice, const Masses& masses, Norm norm, Context& context) {
  constexpr Index kShrink = 3;       // At least.
  constexpr double kFractions = 16;  // With such a centre, all the potentials are exact.
  const bool counting = context.monitor.set_counting(false);
  Flow flow{{static_cast<Node>(lattice.size()), joined_halves(masses)},
            potentials_from_coarser(lattice, masses.rows.shares, masses.columns.shares,
                                    lattice.size() / kShrink, norm, context)};
  context.monitor.set_counting(counting);
  const std::vector<Arc> arcs = neighbour_arcs(lattice, norm);
  double radius = 1;
  for (const std::vector<double>& axis : lattice.axes) {
    if (axis.size() > 1) radius = std::max(radius, axis[1] - axis[0]);
  }
  for (; !flow.optimal && !context.monitor.exhausted(); radius *= 2) {
    Potentials centre{flow.potentials, flow.potentials};
    for (double& u : centre.u) u = std::rint(u * kFractions) / kFractions;
    std::ranges::transform(centre.u, centre.v.begin(), std::negate{});
    flow.simplex.load(arcs, centre, radius);
    flow.optimal = flow.simplex.run(context.monitor) && flow.simplex.unplaced() == 0;
    flow.potentials = flow.simplex.potentials(centre).u;
  }
  make_feasible(arcs, flow.potentials);
  const auto heaviest = std::ranges::max_element(masses.rows.units) - masses.rows.units.begin();
  for (const double level = flow.potentials[heaviest]; double& u : flow.potentials) u -= level;
  return flow;
}

// The number in `outer` of each cell of `inner`.
std::vector<Node> places_in(const Lattice& outer, const Lattice& inner) {
  std::vector<Node> places{0};
  for (Index axis = 0; axis < inner.dimensions(); ++axis) {
    std::vector<Node> longer;
    for (const Node place : places) {
      for (Node at = 0; at < inner.length(axis); ++at)
        longer.push_back(static_cast<Node>((place * outer.length(axis)) + at));
    }
    places = std::move(longer);
  }
  return places;
}

Marginal placed(const Marginal& marginal, std::span<const Node> places, Index size, Units total) {
  Marginal moved{.units = std::vector<Units>(size)};
  for (std::size_t cell = 0; cell < places.size(); ++cell)
    moved.units[places[cell]] = marginal.units[cell];
  moved.set_shares(total);
  return moved;
}

}  // namespace

Lattice hull_of(const Lattice& first, const Lattice& second) {
  Lattice hull = first;
  for (Index axis = 0; axis < hull.dimensions(); ++axis) {
    if (second.length(axis) > first.length(axis)) hull.axes[axis] = second.axes[axis];
  }
  return hull;
}

Solution solve_neighbour_flow(const Problem& problem, const Lattice& from, const Lattice& to,
                              Norm norm, Context& context) {
  context.monitor.enter_stage("simplex");
  const Lattice hull = hull_of(from, to);
  const std::vector<Node> rows = places_in(hull, from);
  const std::vector<Node> columns = places_in(hull, to);
  const Units total = problem.masses->total_units;
  const Masses masses{placed(problem.masses->rows, rows, hull.size(), total),
                      placed(problem.masses->columns, columns, hull.size(), total), total};
  const Flow flow = solve_flow(hull, masses, norm, context);

  Solution solution{.plan = route_through(flow.simplex.tree(), masses),
                    .status = flow.optimal ? Status::kOptimal : context.monitor.limit_reached()};
  const auto number_in = [](std::span<const Node> places, Node place) {
    return static_cast<Node>(std::ranges::lower_bound(places, place) - places.begin());
  };
  for (Shipment& shipment : solution.plan) {
    Arc arc{number_in(rows, shipment.row), number_in(columns, shipment.column)};
    problem.cost->gather({&arc, 1});
    shipment = {arc.row, arc.column, arc.cost, shipment.units};
  }
  for (const Node place : rows) solution.potentials.u.push_back(flow.potentials[place]);
  for (const Node place : columns) solution.potentials.v.push_back(-flow.potentials[place]);
  return solution;
}

}  // namespace longgrain::ot
