#include "ot/drot/solve_dense.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <tuple>
#include <utility>

#include "ot/cost_scale.hpp"
#include "ot/drot/movement.hpp"
#include "ot/penalty/lift.hpp"
#include "ot/penalty/support.hpp"
#include "ot/plan/certifier.hpp"
#include "ot/potentials.hpp"

namespace longgrain::ot {
namespace {

// Steps in pairs, and in batches short enough to notice the time limit. False at a limit.
bool advance(DenseIterate& iterate, Index pairs, Index entries, Monitor& monitor) {
  const Index batch = std::max<Index>(1, iterate.entries_between_polls() / entries);
  while (const Index allowed = monitor.allowance(2 * std::min(pairs, batch)) / 2) {
    iterate.advance(2 * allowed);
    monitor.count(2 * allowed);
    pairs -= allowed;
  }
  return monitor.allowance(2) == 2;
}

auto position(const Arc& arc) { return std::tuple(arc.row, arc.column); }

double squared_distance(std::span<const double> from, std::span<const double> to, double unit) {
  double sum = 0;
  for (std::size_t k = 0; k < from.size(); ++k) {
    if (from[k] != kAbsent) sum += std::pow(unit * (to[k] - from[k]), 2);
  }
  return sum;
}

// Both supports come by row, then column.
double distance(std::span<const Arc> from, std::span<const Arc> to) {
  double sum = 0;
  auto old = from.begin();
  for (const Arc& arc : to) {
    for (; old != from.end() && position(*old) < position(arc); ++old) sum += old->flow * old->flow;
    const bool in_both = old != from.end() && position(*old) == position(arc);
    sum += std::pow(arc.flow - (in_both ? (old++)->flow : 0), 2);
  }
  for (; old != from.end(); ++old) sum += old->flow * old->flow;
  return std::sqrt(sum);
}

double distance(const Potentials& from, const Potentials& to, double rho) {
  const auto& [u, v] = to;
  const double squares = (static_cast<double>(v.size()) * squared_distance(from.u, u, rho)) +
                         (static_cast<double>(u.size()) * squared_distance(from.v, v, rho));
  return std::sqrt(squares) / 2;  // Leaning to a larger rho proved faster.
}

// The start of a regularised problem, with the flows that go with its potentials.
Start lifted(const Problem& problem, Start start, Context& context) {
  Estimate estimate = lift(problem, std::move(start), context);
  const double scale = estimate.cost_scale + mean_height(estimate.set, estimate.potentials);
  std::vector<Arc> plan;
  std::ranges::copy_if(estimate.set.arcs(), std::back_inserter(plan),
                       [](const Arc& arc) { return arc.flow > 0; });
  return {std::move(estimate.potentials), scale, std::move(plan)};
}

PenalisedBound bound_from(const Problem& problem, const Potentials& potentials, Context& context) {
  if (problem.penalty == nullptr)
    return {potentials_from_columns(problem, potentials.v, context), 0};
  WorkingSet set(problem.rows(), problem.columns());
  cover(problem, set, potentials, 0, {}, context);
  return penalised_bound(problem, set, potentials, 0, context);
}

}  // namespace

Solution solve_dense(const Problem& problem, DenseIterate& iterate, std::optional<Start> warm_start,
                     double tol, Context& context) {
  context.monitor.enter_stage("splitting");
  Certifier certifier(problem, tol, context);
  Start start =
      warm_start ? std::move(*warm_start)
                 : Start{certifier.minima(), probe_scale(problem, certifier.minima(), context), {}};
  if (problem.penalty != nullptr) start = lifted(problem, std::move(start), context);
  const Index nodes = problem.rows() + problem.columns();
  const double first_rho = 1 / (start.cost_scale * std::pow(static_cast<double>(nodes), 1.5));
  double rho = first_rho;
  iterate.start(start.potentials, start.plan, rho);
  Potentials potentials = start.potentials;
  std::vector<Arc> support = std::move(start.plan);
  std::ranges::sort(support, {}, position);
  for (;;) {
    const Index pairs = std::clamp<Index>(context.monitor.iterations() / 16, 16, 2048);
    const bool last = !advance(iterate, pairs, problem.rows() * problem.columns(), context.monitor);
    const Potentials old_potentials = std::exchange(potentials, iterate.potentials());
    const std::vector<Arc> old_support = std::exchange(support, {});
    const std::optional<Reading> reading = iterate.read();
    if (last || !reading ||
        certifier.is_worth_a_look(*reading, start.potentials, start.cost_scale)) {
      support = iterate.support(32 * nodes);
      problem.cost->gather(support);
      const auto [bound, conjugate] = bound_from(problem, potentials, context);
      certifier.offer_bound(bound, conjugate);
      certifier.offer_flows(support, bound, start.cost_scale, last);
      if (last || certifier.converged()) return std::move(certifier).finish();
    }
    if (!reading) std::ranges::sort(support, {}, position);
    const Movement moved{reading ? reading->moved : distance(old_support, support),
                         distance(old_potentials, potentials, rho)};
    rho = std::clamp(rho * moved.rebalancing(0.5), first_rho * 1e-12, first_rho * 1e12);
    iterate.set_rho(rho);
  }
}

}  // namespace longgrain::ot
