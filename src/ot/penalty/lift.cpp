#include "ot/penalty/lift.hpp"

#include <algorithm>
#include <utility>

#include "ot/cost_scale.hpp"
#include "ot/median.hpp"
#include "ot/penalty/column_dual.hpp"
#include "ot/penalty/support.hpp"
#include "ot/potentials.hpp"

namespace longgrain::ot {
namespace {

// Among tied costs the scale is the first step up. One this far above the penalty leads to a huge
// cost that stands in for a forbidden pair, and then the penalty alone decides the plan.
constexpr double kStandInRatio = 1e18;

// h per unit of mass, if the heaviest column drew on all rows alike. No plan is much flatter, so
// this is a floor under the scale of the potentials, which tied costs would otherwise leave at
// nothing.
double flattest_height(const Problem& problem) {
  const Penalty& penalty = *problem.penalty;
  Node heaviest = 0;
  for (Node j = 0; j < problem.columns() && penalty.covers(0, j); ++j) {
    if (problem.b[j] > problem.b[heaviest]) heaviest = j;
  }
  std::vector<Arc> column;
  double mass = 0;
  for (const Node i : penalty.rows_in_order()) {
    if (!penalty.covers(i, heaviest)) continue;
    column.push_back({.row = i, .column = heaviest, .flow = problem.a[i] * problem.b[heaviest]});
    mass += column.back().flow;
  }
  return mass > 0 ? penalty.value(column) / mass : 0;
}

// How far the typical column's v must rise, judged by a few whole columns.
double sample_lift(const Problem& problem, const Potentials& potentials, double first_reach) {
  constexpr Index kSamples = 9;
  constexpr double kFarthest = 1e150;
  ColumnDual dual(*problem.penalty);
  std::vector<double> lifts;
  std::vector<Arc> arcs;
  for (const Node j : sample_with_mass(problem.b, kSamples)) {
    arcs.clear();
    for (const Node i : problem.penalty->rows_in_order()) arcs.push_back({.row = i, .column = j});
    problem.cost->gather(arcs);
    const double v = potentials.v[j];
    // The limit grows, since a search that starts very far away loses its digits.
    double lift = 0;
    double reach = first_reach;
    while (reach < kFarthest) {
      lift = dual.maximise(arcs, potentials.u, problem.b[j], v + reach, v + reach).v - v;
      if (lift < 0.99 * reach) break;
      lift = 0;  // Stays so for a column that can never be filled.
      reach *= 16;
    }
    lifts.push_back(lift);
  }
  return std::max(0.0, median_of(lifts));
}

// Shares each column's mass out in proportion to Z. No row gets far more than its own mass, since a
// light row takes short steps and would be slow to shed it.
void spread_masses(const Problem& problem, WorkingSet& set, const Potentials& potentials) {
  std::vector<double> sent(problem.rows());
  for (Index j = 0; j < problem.columns(); ++j) {
    double total = 0;
    for (Arc& arc : set.column(j)) {
      arc.flow = positive_part(-arc.reduced_cost(potentials));
      total += arc.flow;
    }
    if (total == 0) continue;
    for (Arc& arc : set.column(j)) {
      arc.flow = std::min(problem.b[j] * (arc.flow / total),
                          problem.penalty->capacity(arc.row, arc.column));
      sent[arc.row] += arc.flow;
    }
  }
  for (Index j = 0; j < problem.columns(); ++j) {
    for (Arc& arc : set.column(j)) {
      if (const double most = 2 * problem.a[arc.row]; sent[arc.row] > most)
        arc.flow *= most / sent[arc.row];
    }
  }
}

}  // namespace

Estimate lift(const Problem& problem, Start start, Context& context) {
  const bool has_plan = !start.plan.empty();
  Estimate estimate(problem, std::move(start));
  const double floor = flattest_height(problem);
  if (has_plan) {
    estimate.cost_scale = std::max(estimate.cost_scale, floor);
    return estimate;
  }
  Potentials& potentials = estimate.potentials;
  const double probed = 2 * probe_scale(problem, potentials, context);
  estimate.cost_scale = std::max(std::min(estimate.cost_scale, probed), floor);
  if (floor > 0 && estimate.cost_scale > kStandInRatio * floor) {
    Potentials minima = minima_potentials(problem, context);
    if (best_partners_tie(problem, minima, context)) {
      potentials = std::move(minima);
      estimate.cost_scale = floor;
    }
  }
  const double margin = 1.25 * sample_lift(problem, potentials, estimate.cost_scale);
  cover(problem, estimate.set, potentials, margin, {}, context);
  potentials = penalised_bound(problem, estimate.set, potentials, margin, context).potentials;
  spread_masses(problem, estimate.set, potentials);
  return estimate;
}

}  // namespace longgrain::ot
