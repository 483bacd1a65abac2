#include "ot/warm_start.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/summation.hpp"
#include "base/text.hpp"
#include "ot/cost_scale.hpp"
#include "ot/exact/coarse_to_fine.hpp"
#include "ot/penalty/penalty.hpp"
#include "ot/potentials.hpp"

namespace longgrain::ot {
namespace {

void check_plan(const Plan& plan, Index rows, Index columns) {
  const bool well_formed =
      std::ssize(plan.row_start) == rows + 1 && plan.row_start.front() == 0 &&
      std::ranges::is_sorted(plan.row_start) && plan.row_start.back() == std::ssize(plan.mass) &&
      plan.column.size() == plan.mass.size() &&
      std::ranges::all_of(plan.column, [&](Index j) { return j >= 0 && j < columns; }) &&
      std::ranges::all_of(plan.mass, [](double mass) { return std::isfinite(mass) && mass >= 0; });
  if (!well_formed) reject("warm_start's plan is not a plan of ", rows, " by ", columns);
}

// The border of a partial problem gets what the earlier plan leaves.
std::vector<Arc> flows_of(const Problem& problem, const Plan& plan, Framing framing) {
  double total = std::reduce(plan.mass.begin(), plan.mass.end());
  if (framing.mass) total *= accurate_sum(problem.masses->rows.weights) / *framing.mass;
  std::vector<Arc> arcs;
  std::vector<double> kept(problem.a.begin(), problem.a.end());
  std::vector<double> lacking(problem.b.begin(), problem.b.end());
  const auto add = [&](Arc arc) {
    if (!(arc.flow > 0) || problem.a[arc.row] == 0 || problem.b[arc.column] == 0) return;
    arcs.push_back(arc);
    kept[arc.row] -= arc.flow;
    lacking[arc.column] -= arc.flow;
  };
  for (Node i = 0; i + 1 < std::ssize(plan.row_start); ++i) {
    for (Index at = plan.row_start[i]; at < plan.row_start[i + 1]; ++at) {
      Arc arc{
          .row = i, .column = static_cast<Node>(plan.column[at]), .flow = plan.mass[at] / total};
      if (framing.transposed) std::swap(arc.row, arc.column);
      add(arc);
    }
  }
  if (!framing.mass) return arcs;
  const auto last_row = static_cast<Node>(problem.rows() - 1);
  const auto last_column = static_cast<Node>(problem.columns() - 1);
  for (Node i = 0; i < last_row; ++i) add({.row = i, .column = last_column, .flow = kept[i]});
  for (Node j = 0; j < last_column; ++j) add({.row = last_row, .column = j, .flow = lacking[j]});
  return arcs;
}

// Any constant belongs with the row offsets, where it costs no digits.
Potentials potentials_of(const Problem& problem, const Result& earlier, Framing framing) {
  Potentials potentials{earlier.u, earlier.v};
  auto& [u, v] = potentials;
  if (framing.transposed) u.swap(v);
  const std::span<const double> offsets = problem.cost->row_offsets();
  if (framing.mass) {
    const double price = earlier.mass_price - offsets.front();
    for (double& potential : u) potential += price;
    u.push_back(0);
    v.push_back(-price);
  } else {
    const double shift = v[std::ranges::max_element(problem.b) - problem.b.begin()];
    for (double& potential : v) potential -= shift;
    for (Index i = 0; i < problem.rows(); ++i) u[i] = (u[i] + shift) - offsets[i];
  }
  return {for_nodes_with_mass(std::move(u), problem.a),
          for_nodes_with_mass(std::move(v), problem.b)};
}

// At the optimum, the mean of Z over the plan is the slope of h along it, which for the built-in
// terms is between h and 2 h. Capacities hold Z higher, by as much as the costs in use differ.
bool suits_penalty(const Problem& problem, std::span<const Arc> plan, const Potentials& given,
                   std::span<const double> unlifted_u, double cost_scale) {
  std::vector<Shipment> shipments;
  double height = 0;
  double spread = 0;
  for (const Arc& arc : plan) {
    if (arc.cost >= kLargestCost) continue;
    const auto units =
        static_cast<Units>(arc.flow * static_cast<double>(problem.masses->total_units));
    shipments.push_back({arc.row, arc.column, arc.cost, units});
    height += arc.flow * std::abs(arc.reduced_cost(given));
    spread += arc.flow * ((arc.cost - given.v[arc.column]) - unlifted_u[arc.row]);
  }
  const double penalty = problem.penalty->value(shipments, problem.masses->total_units);
  const double allowed =
      (4 * penalty) + cost_scale + (problem.penalty->has_capacity() ? 8 * spread : 0);
  return height <= allowed && height + cost_scale >= penalty / 2;
}

}  // namespace

void check_potentials(const std::vector<double>& potentials, Index count, const char* name) {
  if (std::ssize(potentials) != count) {
    reject("warm_start has ", potentials.size(), " entries in ", name, ", but this problem needs ",
           count);
  }
  for (Index k = 0; k < count; ++k) {
    if (!(std::abs(potentials[k]) < 8 * kLargestCost)) {
      reject("warm_start's ", name, "[", k, "] is ", potentials[k],
             ", but must be finite and under ", 8 * kLargestCost, " in size");
    }
  }
}

void check_warm_start(const Result& earlier, Index rows, Index columns) {
  check_potentials(earlier.u, rows, "u");
  check_potentials(earlier.v, columns, "v");
  if (!std::isfinite(earlier.mass_price)) {
    reject("warm_start's mass_price is ", earlier.mass_price, ", but must be finite");
  }
  if (!earlier.plan.mass.empty()) check_plan(earlier.plan, rows, columns);
}

std::optional<Start> start_from_result(const Problem& problem, const Result& earlier,
                                       Framing framing, Context& context) {
  const Index border = framing.mass ? 1 : 0;
  const Index rows = (framing.transposed ? problem.columns() : problem.rows()) - border;
  const Index columns = (framing.transposed ? problem.rows() : problem.columns()) - border;
  check_warm_start(earlier, rows, columns);

  Potentials given = potentials_of(problem, earlier, framing);
  Start start{potentials_from_columns(problem, given.v, context), 0, {}};
  start.cost_scale = std::min(probe_scale(problem, start.potentials, context),
                              probe_scale(problem, zero_potentials(problem), context));
  if (!earlier.plan.mass.empty()) start.plan = flows_of(problem, earlier.plan, framing);

  // A penalty holds the potentials above the costs. They serve as they are only if the problem has
  // changed so little that they are as high as the earlier plan needs. Otherwise they are lifted.
  if (problem.penalty != nullptr && !start.plan.empty()) {
    problem.cost->gather(start.plan);
    if (suits_penalty(problem, start.plan, given, start.potentials.u, start.cost_scale)) {
      start.potentials = std::move(given);
      return start;
    }
    start.plan.clear();
  }
  // Offsets leave row minima of at most 0. With none, as for points, the minima may be any size.
  const bool has_offsets =
      std::ranges::any_of(problem.cost->row_offsets(), [](double offset) { return offset != 0; });
  if (is_misleading(problem, start, has_offsets ? 0 : kInfinity, context)) return std::nullopt;
  return start;
}

}  // namespace longgrain::ot
