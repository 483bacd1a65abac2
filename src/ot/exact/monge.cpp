#include "ot/exact/monge.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/summation.hpp"
#include "ot/plan/certifier.hpp"
#include "ot/potentials.hpp"

namespace longgrain::ot {
namespace {

std::vector<Shipment> ship_in_order(const Problem& problem) {
  std::vector<Shipment> plan;
  plan.reserve(problem.rows() + problem.columns());
  Node j = -1;
  Units lacking = 0;
  for (Node i = 0; i < problem.rows(); ++i) {
    for (Units spare = problem.masses->rows.units[i]; spare > 0;) {
      while (lacking == 0) lacking = problem.masses->columns.units[++j];
      Arc arc{i, j};
      problem.cost->gather({&arc, 1});
      plan.push_back({i, j, arc.cost, std::min(spare, lacking)});
      spare -= plan.back().units;
      lacking -= plan.back().units;
    }
  }
  return plan;
}

// Sets v along the plan, from a shipment whose column has v = 0 to one end. Neither of two
// consecutive rows may prefer the other's column, which leaves a range unless they are one row. The
// value nearest to 0 keeps the most digits.
template <class Iterator>
void walk(const CostSource& cost, Iterator from, const Iterator& end, std::span<double> v) {
  AccurateSum potential;
  for (Iterator to = from + 1; to != end; from = to++) {
    if (to->column == from->column) continue;
    std::array<Arc, 2> crossed{{{to->row, from->column}, {from->row, to->column}}};
    cost.gather(crossed);
    const double least = to->cost - crossed[0].cost;
    const double most = crossed[1].cost - from->cost;
    potential.add(std::min(std::max(-potential.value(), least), most));
    v[to->column] = potential.value();
  }
}

}  // namespace

Solution solve_monge(const Problem& problem, Context& context) {
  std::vector<Shipment> plan = ship_in_order(problem);
  context.monitor.poll();
  auto middle = plan.begin();
  for (Units units = middle->units; units < problem.masses->total_units / 2;) {
    units += (++middle)->units;
  }
  std::vector<double> v(problem.columns());
  walk(*problem.cost, middle, plan.end(), v);
  walk(*problem.cost, std::make_reverse_iterator(middle + 1), plan.rend(), v);
  // Of partners that tie on paper, a transform along the line may pick one that rounds too high.
  const auto [lowest, highest] = std::ranges::minmax(v);
  Potentials potentials = potentials_from_columns(problem, std::move(v), context);
  for (double& u : potentials.u) u -= 4 * kEpsilon * (highest - lowest);
  const bool sharp = proved_gap(problem, plan, potentials) <= 1e-9 * mean_cost_size(problem, plan);
  return {std::move(plan), std::move(potentials), sharp ? Status::kOptimal : Status::kConverged};
}

}  // namespace longgrain::ot
