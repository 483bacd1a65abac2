#include "ot/plan/certifier.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/summation.hpp"
#include "ot/drot/dense_iterate.hpp"
#include "ot/penalty/penalty.hpp"
#include "ot/plan/rounding.hpp"
#include "ot/potentials.hpp"

namespace longgrain::ot {

double mean_cost_size(const Problem& problem, std::span<const Shipment> plan) {
  double size = 0;
  for (const Shipment& shipment : plan)
    size += problem.share(shipment.units) * std::abs(shipment.cost);
  return size;
}

double duality_gap(const Problem& problem, std::span<const Shipment> plan,
                   const Potentials& feasible) {
  double gap = 0;
  for (const auto& [row, column, cost, units] : plan) {
    gap += problem.share(units) * std::max(0.0, (cost - feasible.v[column]) - feasible.u[row]);
  }
  return gap;
}

double proved_gap(const Problem& problem, std::span<const Shipment> plan,
                  const Potentials& feasible) {
  const double rounding = kEpsilon * mean_magnitude(problem, feasible);
  const bool shows = rounding > 1e-13 * mean_cost_size(problem, plan);
  return duality_gap(problem, plan, feasible) + (shows ? rounding : 0);
}

namespace {

// With a penalty the reduced costs have both signs, and cancel against h + h*.
double unrounded_gap(const Problem& problem, const Solution& solution) {
  if (problem.penalty == nullptr) return duality_gap(problem, solution.plan, solution.potentials);
  const auto& [u, v] = solution.potentials;
  AccurateSum gap;
  for (const auto& [row, column, cost, units] : solution.plan) {
    gap.add(problem.share(units) * ((cost - v[column]) - u[row]));
  }
  gap.add(solution.penalty);
  gap.add(solution.conjugate);
  return std::max(0.0, gap.value());
}

}  // namespace

double proved_gap(const Problem& problem, const Solution& solution) {
  if (problem.penalty == nullptr) return proved_gap(problem, solution.plan, solution.potentials);
  return unrounded_gap(problem, solution) +
         (kEpsilon *
          (mean_magnitude(problem, solution.potentials) + solution.penalty + solution.conjugate));
}

Certifier::Certifier(const Problem& problem, double tol, Context& context)
    : problem_(problem),
      context_(&context),
      tol_(tol),
      minima_(minima_potentials(problem, context)),
      minima_are_rough_(problem.cost->may_settle() && context.monitor.out_of_time()),
      best_{.potentials = minima_} {}

void Certifier::offer_flows(std::span<const Arc> arcs, const Potentials& potentials,
                            double cost_scale, bool last) {
  const Index done = context_->monitor.iterations();
  latest_ = forecast(arcs, cost_scale);
  const bool promising =
      latest_.mass > 0.5 && latest_.gap + rounding_loss(latest_.error) <= gap_wanted();
  if (last || done >= latest_rounding_ || (promising && done >= earliest_rounding_)) {
    earliest_rounding_ = problem_.penalty == nullptr ? done + (done / 4) : done;
    latest_rounding_ = std::max(latest_rounding_, 2 * done);
    round(arcs, potentials, last);
  }
  if (!best_.plan.empty()) context_->monitor.record_gap(relative_gap());
  if (!last && !converged()) preview(arcs, potentials, cost_scale);
}

bool Certifier::is_worth_a_look(const Reading& reading, const Potentials& origin,
                                double cost_scale) {
  constexpr double kBenefitOfDoubt = 4;  // The best bound for these potentials is often that close.
  const Index done = context_->monitor.iterations();
  latest_ = {.gap = reading.gap / kBenefitOfDoubt,
             .height = reading.value + bound_above_minima(origin),
             .error = reading.error,
             .cost_scale = cost_scale};
  const bool promising =
      latest_.error < 1 && latest_.gap + rounding_loss(latest_.error) <= gap_wanted();
  return done >= latest_rounding_ || (promising && done >= earliest_rounding_);
}

void Certifier::preview(std::span<const Arc> arcs, const Potentials& potentials,
                        double cost_scale) const {
  if (!context_->monitor.wants_gap() || problem_.penalty != nullptr) return;
  const std::vector<Shipment> plan =
      round_quickly(problem_, arcs, potentials, cost_scale, *context_);
  const double gap = duality_gap(problem_, plan, best_.potentials);
  if (gap > 0)
    context_->monitor.record_gap(gap / std::max(duality_gap(problem_, plan, minima_), gap));
}

void Certifier::offer_plan(std::vector<Shipment> plan) {
  if (plan.empty()) return;
  context_->monitor.poll();
  const double penalty =
      problem_.penalty == nullptr ? 0 : problem_.penalty->value(plan, problem_.masses->total_units);
  context_->monitor.poll();
  const double height = duality_gap(problem_, plan, minima_) + penalty;
  // Heights have too few digits to rank two nearly optimal plans, so the newer wins a tie.
  if (height <= plan_height_ * (1 + (64 * kEpsilon))) {
    plan_height_ = height;
    best_.plan = std::move(plan);
    best_.penalty = penalty;
    gap_ = unrounded_gap(problem_, best_);
  }
}

void Certifier::offer_fallback(std::span<Arc> arcs, const Potentials& potentials,
                               double cost_scale) {
  if (arcs.empty()) return;
  problem_.cost->gather(arcs);
  offer_plan(round_quickly(problem_, arcs, potentials, cost_scale, *context_));
}

void Certifier::round(std::span<const Arc> arcs, const Potentials& potentials, bool last) {
  const auto rounding = last || insists_ ? round_to_plan : try_rounding;
  offer_plan(rounding(problem_, arcs, potentials, latest_.cost_scale, *context_));
  if (const double expected = rounding_loss(latest_.error); expected > 0) {
    loss_factor_ *= std::clamp((gap_ - latest_.gap) / expected, 0.125, 8.0);
  }
}

double Certifier::offer_bound(Potentials feasible, double conjugate) {
  const double height = bound_above_minima(feasible) - conjugate;
  if (!(height > bound_height_)) return height;
  bound_height_ = height;
  best_.potentials = std::move(feasible);
  best_.conjugate = conjugate;
  if (!best_.plan.empty()) gap_ = unrounded_gap(problem_, best_);
  return height;
}

// Less its own rounding error, so that huge potentials cannot win by luck.
double Certifier::bound_above_minima(const Potentials& feasible) const {
  AccurateSum height;
  for (Index i = 0; i < problem_.rows(); ++i) {
    if (problem_.a[i] > 0) height.add(problem_.a[i] * (feasible.u[i] - minima_.u[i]));
  }
  for (Index j = 0; j < problem_.columns(); ++j) {
    if (problem_.b[j] > 0) height.add(problem_.b[j] * (feasible.v[j] - minima_.v[j]));
  }
  return height.value() - (kEpsilon * mean_magnitude(problem_, feasible));
}

// For an optimum of zero. With a penalty, terms as large as the potentials cancel in the gap.
double Certifier::rounding_floor() const {
  const double own = problem_.penalty == nullptr ? 0 : mean_magnitude(problem_, best_.potentials);
  return 4 * kEpsilon * (mean_magnitude(problem_, minima_) + own);
}

double Certifier::relative_gap() const {
  constexpr double kTie = 64;  // Floors. So far may a search among ties leave the minima too low.
  if (best_.plan.empty()) return kInfinity;
  const bool ties = problem_.penalty == nullptr && problem_.cost->may_settle() &&
                    plan_height_ <= kTie * rounding_floor();
  if (ties || gap_ <= rounding_floor() + (4 * kEpsilon * plan_height_)) return 0;
  return minima_are_rough_ ? 1 : gap_ / std::max(plan_height_, gap_);
}

Certifier::Forecast Certifier::forecast(std::span<const Arc> arcs, double cost_scale) const {
  Forecast found{.gap = best_.conjugate, .cost_scale = cost_scale};
  std::vector<double> left(problem_.a.begin(), problem_.a.end());
  left.insert(left.end(), problem_.b.begin(), problem_.b.end());
  for (auto arc = arcs.begin(); arc != arcs.end();) {
    double received = 0;
    const Node j = arc->column;
    for (; arc != arcs.end() && arc->column == j; ++arc) {
      found.gap += arc->flow * arc->reduced_cost(best_.potentials);
      found.height += arc->flow * arc->reduced_cost(minima_);
      left[arc->row] -= arc->flow;
      received += arc->flow;
    }
    left[problem_.rows() + j] -= received;
    found.mass += received;
  }
  for (const double mass : left) found.error += std::abs(mass);
  const double penalty = problem_.penalty == nullptr ? 0 : problem_.penalty->value(arcs);
  found.gap += penalty;
  found.height += penalty;
  return found;
}

// What mending that error adds to the gap. With no penalty, the mass moves along arcs in use, whose
// reduced costs are near zero. A smooth penalty makes the loss fall faster than the error.
double Certifier::rounding_loss(double error) const {
  if (problem_.penalty == nullptr) return 0;
  const double smooth = problem_.penalty->quadratic() > 0 ? std::min(1.0, 3 * std::sqrt(error)) : 1;
  return loss_factor_ * smooth * error * latest_.cost_scale;
}

double Certifier::gap_wanted() const { return (tol_ * latest_.height) + rounding_floor(); }

double Certifier::error_wanted() const {
  constexpr double kRoomToSpare = 32;
  const double wanted = gap_wanted() / kRoomToSpare;
  double error = latest_.error / 2;
  while (error > 16 * kEpsilon && rounding_loss(error) > wanted) error /= 2;
  return error;
}

Solution Certifier::finish() && {
  best_.status = converged() ? Status::kConverged : context_->monitor.limit_reached();
  return std::move(best_);
}

}  // namespace longgrain::ot
