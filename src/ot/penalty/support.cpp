#include "ot/penalty/support.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/bucket_sort.hpp"
#include "base/scramble.hpp"
#include "base/summation.hpp"
#include "ot/cost/passes.hpp"
#include "ot/cost_scale.hpp"
#include "ot/penalty/column_dual.hpp"
#include "ot/potentials.hpp"

namespace longgrain::ot {
namespace {

// Among tied costs the scale is the first step up. One this far above the penalty leads to a huge
// cost that stands in for a forbidden pair, and then the penalty alone decides the plan.
constexpr double kStandInRatio = 1e18;

// The arcs that a listing under `u` and `v` misses, by row and each once.
Buckets<Arc> unlisted(std::vector<Arc> arcs, std::span<const double> u, std::span<const double> v) {
  std::erase_if(arcs, [&](const Arc& arc) {
    return arc.cost - v[arc.column] < u[arc.row] || arc.cost >= kLargestCost;
  });
  Buckets<Arc> rows = bucket_sort<Arc>(arcs, std::ssize(u), [](const Arc& arc) { return arc.row; });
  std::vector<Node> seen_in(v.size(), -1);
  std::erase_if(rows.items, [&](const Arc& arc) {
    return std::exchange(seen_in[arc.column], arc.row) == arc.row;
  });
  return bucket_sort<Arc>(rows.items, std::ssize(u), [](const Arc& arc) { return arc.row; });
}

void copy_flows(const WorkingSet& from, Buckets<Arc>& to, Range columns) {
  std::vector<double> flow(from.rows());
  for (Index j = columns.begin; j < columns.end; ++j) {
    for (const Arc& arc : from.column(j)) flow[arc.row] = arc.flow;
    for (Arc& arc : to[j]) arc.flow = std::exchange(flow[arc.row], 0);
  }
}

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
  std::vector<Node> columns;
  for (Node j = 0; j < problem.columns(); ++j) {
    if (problem.b[j] > 0) columns.push_back(j);
  }
  scramble_order(columns, 0);
  columns.resize(std::min(std::ssize(columns), kSamples));
  ColumnDual dual(*problem.penalty);
  std::vector<double> lifts;
  std::vector<Arc> arcs;
  for (const Node j : columns) {
    arcs.clear();
    for (const Node i : problem.penalty->rows_in_order()) arcs.push_back({.row = i, .column = j});
    problem.cost->gather(arcs);
    const double v = potentials.v[j];
    // The limit grows, since a search that starts very far away loses its digits.
    double lift = 0;
    for (double reach = first_reach; reach < kFarthest; reach *= 16) {
      lift = dual.maximise(arcs, potentials.u, problem.b[j], v + reach, v + reach).v - v;
      if (lift < 0.99 * reach) break;
      lift = 0;  // Stays so for a column that can never be filled.
    }
    lifts.push_back(lift);
  }
  const auto median = lifts.begin() + (std::ssize(lifts) / 2);
  std::ranges::nth_element(lifts, median);
  return std::max(0.0, *median);
}

// Shares each column's mass out in proportion to Z. No row gets far more than its own mass, since a
// light row takes short steps and would be slow to shed it.
void spread_masses(const Problem& problem, WorkingSet& set, const Potentials& potentials) {
  std::vector<double> sent(problem.rows());
  for (Index j = 0; j < problem.columns(); ++j) {
    double total = 0;
    for (Arc& arc : set.column(j)) {
      arc.flow = std::max(0.0, -arc.reduced_cost(potentials));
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

void cover(const Problem& problem, WorkingSet& set, const Potentials& potentials, double margin,
           std::vector<Arc> extra, Context& context) {
  std::vector<double> raised = potentials.v;
  for (double& v : raised) v += margin;
  const std::span<const double> u = potentials.u;
  const ListedPairs listed = list_below(*problem.cost, u, raised, context);
  problem.cost->gather(extra);
  for (const Arc& arc : set.arcs()) {
    if (arc.flow > 0 && !(arc.cost - raised[arc.column] < u[arc.row])) extra.push_back(arc);
  }
  const Buckets<Arc> others = unlisted(std::move(extra), u, raised);

  // Rows become columns by a counting sort, in which each part takes a run of the rows in order.
  const std::span<const Node> order = problem.penalty->rows_in_order();
  const int parts = parts_for_arcs(listed.size(), problem.columns(), context);
  const auto for_each_pair = [&](int part, const auto& visit) {
    const Range run = Range{0, problem.rows()}.piece(part, parts);
    for (const Node i : order.subspan(run.begin, run.size())) {
      const auto [columns, costs] = listed.row(i);
      for (std::size_t k = 0; k < columns.size(); ++k) visit(i, columns[k], costs[k]);
      for (const Arc& arc : others[i]) visit(i, arc.column, arc.cost);
    }
  };
  std::vector<std::vector<Index>> next(parts, std::vector<Index>(problem.columns()));
  context.team.run(parts, [&](int part) {
    for_each_pair(part, [&](Node, Node j, double) { ++next[part][j]; });
  });
  Buckets<Arc> columns = set.take_scratch();
  Index size = 0;
  for (Index j = 0; j < problem.columns(); ++j) {
    for (std::vector<Index>& places : next) size += std::exchange(places[j], size);
    columns.start[j + 1] = size;
  }
  columns.items.resize(size);
  context.monitor.poll();
  context.team.run(parts, [&](int part) {
    for_each_pair(part, [&](Node i, Node j, double cost) {
      columns.items[next[part][j]++] = {i, j, cost, 0};
    });
  });
  context.sweep(parts, problem.columns(), 1 + (4 * size / problem.columns()),
                [&](int, Range block) { copy_flows(set, columns, block); });
  set.replace(std::move(columns));
}

PenalisedBound penalised_bound(const Problem& problem, const WorkingSet& set,
                               const Potentials& potentials, double margin, Context& context) {
  PenalisedBound bound{potentials, 0};
  std::vector<double> conjugates(problem.columns());
  const Index arcs = std::ssize(set.arcs());
  const Index work_per_arc = problem.penalty->is_custom() ? 256 : 16;
  context.sweep(parts_for_arcs(arcs, 0, context), problem.columns(),
                1 + (work_per_arc * arcs / problem.columns()), [&](int, Range block) {
                  ColumnDual dual(*problem.penalty);
                  for (Index j = block.begin; j < block.end; ++j) {
                    if (problem.b[j] == 0) continue;
                    const double v = potentials.v[j];
                    const ColumnDual::Best best =
                        dual.maximise(set.column(j), potentials.u, problem.b[j], v, v + margin);
                    bound.potentials.v[j] = best.v;
                    conjugates[j] = best.conjugate;
                  }
                });
  bound.conjugate = accurate_sum(conjugates);
  return bound;
}

double mean_height(const WorkingSet& set, const Potentials& potentials) {
  double sum = 0;
  double mass = 0;
  for (const Arc& arc : set.arcs()) {
    sum += arc.flow * std::max(0.0, -arc.reduced_cost(potentials));
    mass += arc.flow;
  }
  return mass > 0 ? sum / mass : 0;
}

Estimate lift(const Problem& problem, Start start, Context& context) {
  const bool has_plan = !start.plan.empty();
  Estimate estimate(problem, std::move(start));
  Potentials& potentials = estimate.potentials;
  if (!has_plan)
    estimate.cost_scale =
        std::min(estimate.cost_scale, 2 * probe_scale(problem, potentials, context));
  const double floor = flattest_height(problem);
  if (!has_plan && floor > 0 && estimate.cost_scale > kStandInRatio * floor) {
    Potentials minima = minima_potentials(problem, context);
    if (best_partners_tie(problem, minima, context)) {
      potentials = std::move(minima);
      estimate.cost_scale = floor;
    }
  }
  estimate.cost_scale = std::max(estimate.cost_scale, floor);
  if (has_plan) return estimate;
  const double margin = 1.25 * sample_lift(problem, potentials, estimate.cost_scale);
  cover(problem, estimate.set, potentials, margin, {}, context);
  potentials = penalised_bound(problem, estimate.set, potentials, margin, context).potentials;
  spread_masses(problem, estimate.set, potentials);
  return estimate;
}

}  // namespace longgrain::ot
