#include "ot/exact/solve_exact.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.hpp"
#include "ot/cost_scale.hpp"
#include "ot/exact/coarse_to_fine.hpp"
#include "ot/exact/path_driver.hpp"
#include "ot/exact/simplex_driver.hpp"
#include "ot/plan/certifier.hpp"
#include "ot/plan/gap_watch.hpp"
#include "ot/plan/rounding.hpp"
#include "ot/potentials.hpp"

namespace longgrain::ot {
namespace {

// The method's plan so far, and the rest of the working set with no flow.
template <class Driver>
std::vector<Arc> flows_so_far(const Problem& problem, const Driver& driver) {
  std::vector<Arc> arcs = as_arcs(problem, driver.shipments());
  for (const Arc& arc : driver.estimate().set.arcs())
    arcs.push_back({arc.row, arc.column, arc.cost});
  return arcs;
}

// Until the method stops, or until a certifier, if there is one, has converged.
template <class Driver>
Round run_rounds(const Problem& problem, Driver& driver, std::optional<Certifier>& certifier,
                 GapWatch& watch) {
  for (;;) {
    const Round round = driver.run_round();
    if (round != Round::kUnfinished) return round;
    if (driver.audit().bound().u.empty()) continue;
    const Estimate& latest = driver.estimate();
    if (!certifier) {
      watch.show(
          latest, [&] { return driver.audit().bound(); },
          [&] { return as_arcs(problem, driver.shipments()); });
      continue;
    }
    certifier->offer_bound(driver.audit().bound());
    certifier->offer_flows(flows_so_far(problem, driver), latest.potentials, latest.cost_scale,
                           false);
    if (certifier->converged()) return round;
  }
}

// Makes the best of a solve that ends before its proof.
class EarlyFinish {
 public:
  EarlyFinish(const Problem& problem, std::vector<Arc> fallback, Context& context)
      : problem_(problem), fallback_(std::move(fallback)), context_(&context) {}

  [[nodiscard]] bool has_fallback() const { return !fallback_.empty(); }

  // Rounding flows that leave much mass unplaced takes long, and gives a poor plan.
  template <class Driver>
  Solution after(const Driver& driver, std::optional<Certifier> certifier) {
    constexpr Units kLittle = 1000;
    const bool worth_it =
        !has_fallback() || driver.unplaced() < problem_.masses->total_units / kLittle;
    return from(driver.estimate(), worth_it ? flows_so_far(problem_, driver) : std::vector<Arc>(),
                std::move(certifier));
  }

  Solution from(const Estimate& latest, std::span<const Arc> flows,
                std::optional<Certifier> certifier) {
    if (certifier && certifier->converged()) return std::move(*certifier).finish();
    const bool has_tol = certifier.has_value();
    if (!has_tol) certifier.emplace(problem_, 0, *context_);
    certifier->offer_bound(potentials_from_columns(problem_, latest.potentials.v, *context_));
    if (has_fallback()) {
      problem_.cost->gather(fallback_);
      certifier->offer_plan(
          round_quickly(problem_, fallback_, latest.potentials, latest.cost_scale, *context_));
    }
    if (!flows.empty() || !certifier->has_plan()) {
      certifier->offer_flows(flows.empty() ? fallback_ : flows, latest.potentials,
                             latest.cost_scale, true);
    }
    Solution solution = std::move(*certifier).finish();
    if (!has_tol && solution.status == Status::kConverged) solution.status = Status::kOptimal;
    return solution;
  }

 private:
  Problem problem_;
  std::vector<Arc> fallback_;
  Context* context_;
};

// `known_plan` is empty, or the pairs of a feasible plan.
Solution solve_from(const Problem& problem, Start start, std::span<const Arc> known_plan,
                    std::optional<double> tol, Context& context) {
  context.monitor.enter_stage("splitting");
  GapWatch watch(problem, context);
  EarlyFinish finish(problem, std::move(start.fallback), context);
  const auto is_late = [&] { return finish.has_fallback() && context.monitor.exhausted(); };
  Estimate estimate = is_late() ? Estimate(problem, std::move(start))
                                : rough_estimate(problem, std::move(start), context, &watch);
  std::optional<Certifier> certifier;
  if (tol) certifier.emplace(problem, *tol, context);
  if (is_late()) return finish.from(estimate, {}, std::move(certifier));
  if (!known_plan.empty()) {
    estimate.set.merge(known_plan, WorkingSet::Idle::kKeep, *problem.cost);
  } else if (const std::optional<Units> quantum = quantum_for_paths(problem)) {
    context.monitor.enter_stage("shortest paths");
    PathDriver paths(problem, *quantum, std::move(estimate), context);
    const Round round = run_rounds(problem, paths, certifier, watch);
    if (round == Round::kOptimal)
      return {paths.shipments(), paths.audit().bound(), Status::kOptimal};
    if (round != Round::kBlocked) return finish.after(paths, std::move(certifier));
    estimate = std::move(paths).release();
  }
  if (certifier && std::min(problem.rows(), problem.columns()) >= kSlowSimplexNodes) {
    certifier->offer_bound(potentials_from_columns(problem, estimate.potentials.v, context));
    certifier->offer_flows(estimate.set.arcs(), estimate.potentials, estimate.cost_scale, false);
    if (certifier->converged()) return std::move(*certifier).finish();
  }
  context.monitor.enter_stage("simplex");
  SimplexDriver simplex(problem, std::move(estimate), context);
  if (!known_plan.empty()) simplex.rely_on_set_holding_a_plan();
  const Round round = run_rounds(problem, simplex, certifier, watch);
  if (round == Round::kOptimal ||
      (round == Round::kBlocked && simplex.unplaced() <= problem.masses->rounding_units)) {
    return {simplex.shipments(), simplex.audit().bound(), Status::kOptimal};
  }
  Solution solution = finish.after(simplex, std::move(certifier));
  if (round == Round::kBlocked) {  // Rounding would have thrown, had the pairs been forbidden.
    reject("every plan needs costs so large that their sums overflow; scale cost toward 1");
  }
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
  // Along a band of allowed pairs they must grow by a cost for each node.
  const double largest_ratio =
      std::max(0x1p14, static_cast<double>(problem.rows() + problem.columns()));
  const double cost = cost_in_use(problem, solution.plan);
  if (mean_magnitude(problem, solution.potentials) <= largest_ratio * cost) return solution;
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
