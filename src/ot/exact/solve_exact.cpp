#include "ot/exact/solve_exact.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.hpp"
#include "ot/cost_scale.hpp"
#include "ot/exact/coarse_to_fine.hpp"
#include "ot/exact/simplex_driver.hpp"
#include "ot/plan/certifier.hpp"
#include "ot/plan/rounding.hpp"
#include "ot/potentials.hpp"

namespace longgrain::ot {
namespace {

using State = SimplexDriver::State;

// The simplex's plan so far, and the rest of the working set with no flow.
std::vector<Arc> flows_so_far(const Problem& problem, const SimplexDriver& driver) {
  std::vector<Arc> arcs = as_arcs(problem, driver.shipments());
  for (const Arc& arc : driver.estimate().set.arcs())
    arcs.push_back({arc.row, arc.column, arc.cost});
  return arcs;
}

// `known_plan` is empty, or the pairs of a feasible plan.
Solution solve_from(const Problem& problem, Start start, std::span<const Arc> known_plan,
                    std::optional<double> tol, Context& context) {
  context.monitor.enter_stage("splitting");
  Estimate estimate = rough_estimate(problem, std::move(start), context);
  if (!known_plan.empty()) estimate.set.merge(known_plan, WorkingSet::Idle::kKeep, *problem.cost);
  context.monitor.enter_stage("simplex");
  SimplexDriver driver(problem, std::move(estimate), context);
  if (!known_plan.empty()) driver.rely_on_set_holding_a_plan();
  std::optional<Certifier> certifier;
  if (tol) certifier.emplace(problem, *tol, context);
  const Estimate& latest = driver.estimate();
  State state = driver.run_round();
  for (; state == State::kUnfinished; state = driver.run_round()) {
    if (!certifier || driver.bound().u.empty()) continue;
    certifier->offer_bound(driver.bound());
    certifier->offer_flows(flows_so_far(problem, driver), latest.potentials, latest.cost_scale,
                           false);
    if (certifier->converged()) return std::move(*certifier).finish();
  }
  if (state == State::kOptimal ||
      (state == State::kBlocked && driver.unplaced() <= problem.masses->rounding_units)) {
    return {driver.shipments(), driver.bound(), Status::kOptimal};
  }
  if (!certifier) certifier.emplace(problem, 0, context);
  certifier->offer_bound(potentials_from_columns(problem, latest.potentials.v, context));
  certifier->offer_flows(flows_so_far(problem, driver), latest.potentials, latest.cost_scale, true);
  if (state == State::kBlocked) {  // Rounding would have thrown, had the pairs been forbidden.
    reject("every plan needs costs so large that their sums overflow; scale cost toward 1");
  }
  Solution solution = std::move(*certifier).finish();
  if (!tol && solution.status == Status::kConverged) solution.status = Status::kOptimal;
  return solution;
}

// The mean size of the plan's costs, without the dearest shipments that rounding could account for.
double cost_in_use(const Problem& problem, std::vector<Shipment> plan) {
  const auto specks = std::ranges::partition(plan, [&](const Shipment& shipment) {
    return shipment.units > problem.masses->rounding_units;
  });
  std::ranges::sort(specks, std::greater{}, [](const Shipment& s) { return std::abs(s.cost); });
  Units forgiven = problem.masses->rounding_units;
  for (Shipment& speck : specks) {
    const Units units = std::min(forgiven, speck.units);
    forgiven -= units;
    speck.units -= units;
  }
  return mean_cost_size(problem, plan);
}

bool is_sharp(const Problem& problem, const Solution& solution) {
  double size = cost_in_use(problem, solution.plan);
  const std::span<const double> offsets = problem.cost->row_offsets();
  for (Index i = 0; i < problem.rows(); ++i) size += problem.a[i] * std::abs(offsets[i]);
  return proved_gap(problem, solution.plan, solution.potentials) <= 1e-9 * size;
}

}  // namespace

Solution solve_exact(const Problem& problem, Start start, std::optional<double> tol,
                     Context& context) {
  Solution solution = solve_from(problem, std::move(start), {}, tol, context);
  if (solution.status != Status::kOptimal) return solution;

  // A proof is only as sharp as the rounding in its potentials. If they have become far larger
  // than the costs in use, solve again from the minima, so that they grow only as far as they must.
  constexpr double kLargestRatio = 0x1p14;
  const double cost = cost_in_use(problem, solution.plan);
  if (mean_magnitude(problem, solution.potentials) <= kLargestRatio * cost) return solution;
  start = cold_start(problem, context);
  if (duality_gap(problem, solution.plan, start.potentials) == 0) {
    return {std::move(solution.plan), std::move(start.potentials), Status::kOptimal};
  }
  if (cost > 0) start.cost_scale = std::min(start.cost_scale, std::max(cost, kSmallestScale));
  solution = solve_from(problem, std::move(start), as_arcs(problem, solution.plan), tol, context);
  if (solution.status == Status::kOptimal && !is_sharp(problem, solution)) {
    solution.status = Status::kConverged;  // As near as float64 potentials can prove.
  }
  return solution;
}

}  // namespace longgrain::ot
