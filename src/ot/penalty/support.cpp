#include "ot/penalty/support.hpp"

#include <algorithm>
#include <utility>

#include "base/bucket_sort.hpp"
#include "base/summation.hpp"
#include "ot/cost/passes.hpp"
#include "ot/penalty/column_dual.hpp"

namespace longgrain::ot {
namespace {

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
  context.monitor.poll();
  if (std::cmp_greater(size, columns.items.capacity())) {
    columns.items.clear();  // So that growing copies nothing.
    columns.items.reserve(size + (size / 8));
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
    sum += arc.flow * positive_part(-arc.reduced_cost(potentials));
    mass += arc.flow;
  }
  return mass > 0 ? sum / mass : 0;
}

}  // namespace longgrain::ot
