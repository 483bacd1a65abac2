#include "ot/exact/solve_exact.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.hpp"
#include "ot/cost_scale.hpp"
#include "ot/exact/coarse_to_fine.hpp"
#include "ot/exact/exact_driver.hpp"
#include "ot/plan/certifier.hpp"
#include "ot/plan/gap_watch.hpp"
#include "ot/plan/rounding.hpp"
#include "ot/potentials.hpp"

namespace longgrain::ot {
namespace {

// The method's plan so far, and the rest of the working set with no flow.
std::vector<Arc> flows_so_far(const Problem& problem, const ExactDriver& driver) {
  std::vector<Arc> arcs = as_arcs(problem, driver.shipments());
  for (const Arc& arc : driver.estimate().set.arcs())
    arcs.push_back({arc.row, arc.column, arc.cost});
  return arcs;
}

// Ends a solve before its proof: once it meets a tolerance, or as well as it can at a limit.
class EarlyFinish {
 public:
  EarlyFinish(const Problem& problem, Start& start, std::optional<double> tol, Context& context)
      : problem_(problem), fallback_(std::move(start.fallback)), context_(&context) {
    if (!tol) return;
    certifier_.emplace(problem, *tol, context);
    certifier_->skip_hard_roundings();
    if (fallback_.empty()) return;
    offer_columns(*certifier_, start.potentials);
    certifier_->offer_fallback(fallback_, start.potentials, start.cost_scale);
  }

  [[nodiscard]] bool has_tol() const { return certifier_.has_value(); }
  [[nodiscard]] bool has_converged() const { return certifier_ && certifier_->converged(); }
  [[nodiscard]] bool is_due() const {
    return has_converged() || (!fallback_.empty() && context_->monitor.exhausted());
  }

  // Rounding the flows of splitting loses a fraction of the cost scale, and takes as long as
  // shortest paths may. Beside the simplex it is always worth a try.
  void consider(const Estimate& rough) {
    if (!certifier_) return;
    offer_columns(*certifier_, rough.potentials);
    if (quantum_for_paths(problem_) && !certifier_->tolerates(rough.cost_scale / 8)) return;
    offer_flows(rough.set.arcs(), rough);
  }

  void consider(const ExactDriver& driver) {
    if (!certifier_) return;
    if (driver.is_audited()) certifier_->offer_bound(driver.audit().bound());
    if (driver.unplaced() == 0) certifier_->offer_plan(driver.shipments());
    offer_flows(flows_so_far(problem_, driver), driver.estimate());
  }

  // Rounding flows that leave much mass unplaced takes long, and gives a poor plan.
  Solution after(const ExactDriver& driver) {
    constexpr Units kLittle = 1000;
    const bool worth_it =
        fallback_.empty() || driver.unplaced() < problem_.masses->total_units / kLittle;
    return from(driver.estimate().potentials, driver.estimate().cost_scale,
                worth_it ? flows_so_far(problem_, driver) : std::vector<Arc>());
  }

  Solution from(const Potentials& latest, double cost_scale, std::span<const Arc> flows = {}) {
    const bool exact = !has_tol();
    Certifier certifier = certifier_ ? std::move(*certifier_) : Certifier(problem_, 0, *context_);
    if (certifier.converged()) return std::move(certifier).finish();
    offer_columns(certifier, latest);
    if (exact) certifier.offer_fallback(fallback_, latest, cost_scale);
    if (!flows.empty() || !certifier.has_plan()) {
      certifier.offer_flows(flows.empty() ? fallback_ : flows, latest, cost_scale, true);
    }
    Solution solution = std::move(certifier).finish();
    if (exact && solution.status == Status::kConverged) solution.status = Status::kOptimal;
    return solution;
  }

 private:
  void offer_columns(Certifier& certifier, const Potentials& potentials) const {
    certifier.offer_bound(potentials_from_columns(problem_, potentials.v, *context_));
  }

  void offer_flows(std::span<const Arc> flows, const Estimate& latest) {
    if (certifier_ && !has_converged())
      certifier_->offer_flows(flows, latest.potentials, latest.cost_scale, false);
  }

  Problem problem_;
  std::vector<Arc> fallback_;
  Context* context_;
  std::optional<Certifier> certifier_;
};

// Until the method stops, or meets the tolerance.
Round run_rounds(const Problem& problem, ExactDriver& driver, EarlyFinish& finish,
                 GapWatch& watch) {
  for (;;) {
    const Round round = driver.run_round();
    if (round != Round::kUnfinished) return round;
    finish.consider(driver);
    if (finish.has_converged()) return round;
    if (!finish.has_tol() && driver.is_audited()) {
      watch.show(
          driver.estimate(), [&] { return driver.audit().bound(); },
          [&] { return as_arcs(problem, driver.shipments()); });
    }
  }
}

// `known_plan` is empty, or the pairs of a feasible plan.
Solution solve_from(const Problem& problem, Start start, std::span<const Arc> known_plan,
                    std::optional<double> tol, Context& context) {
  context.monitor.enter_stage("splitting");
  GapWatch watch(problem, context);
  EarlyFinish finish(problem, start, tol, context);
  if (finish.is_due()) return finish.from(start.potentials, start.cost_scale);
  Estimate estimate = rough_estimate(problem, std::move(start), context, &watch);
  if (!finish.is_due() && std::min(problem.rows(), problem.columns()) >= kSlowSimplexNodes) {
    finish.consider(estimate);
  }
  if (finish.is_due()) return finish.from(estimate.potentials, estimate.cost_scale);

  if (!known_plan.empty()) estimate.set.merge(known_plan, WorkingSet::Idle::kKeep, *problem.cost);
  const auto aim = known_plan.empty() ? ExactDriver::Aim::kAnswer : ExactDriver::Aim::kSharpen;
  ExactDriver driver(problem, std::move(estimate), aim, context);
  const Round round = run_rounds(problem, driver, finish, watch);
  if (round == Round::kOptimal ||
      (round == Round::kBlocked && driver.unplaced() <= problem.masses->rounding_units)) {
    return {driver.shipments(), driver.audit().bound(), Status::kOptimal};
  }
  Solution solution = finish.after(driver);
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
