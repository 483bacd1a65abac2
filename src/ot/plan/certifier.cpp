#include "ot/plan/certifier.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/summation.hpp"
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

Certifier::Certifier(const Problem& problem, double tol, Context& context)
    : problem_(problem),
      context_(&context),
      tol_(tol),
      minima_(minima_potentials(problem, context)),
      bound_(minima_) {}

void Certifier::offer_flows(std::span<const Arc> arcs, const Potentials& potentials,
                            double cost_scale, bool last) {
  const Index done = context_->monitor.iterations();
  if (last || done >= latest_rounding_ || (done >= earliest_rounding_ && looks_converged(arcs))) {
    earliest_rounding_ = done + (done / 4);
    latest_rounding_ = std::max(latest_rounding_, 2 * done);
    std::vector<Shipment> plan = round_to_plan(problem_, arcs, potentials, cost_scale, *context_);
    if (const double height = duality_gap(problem_, plan, minima_); height < plan_height_) {
      plan_height_ = height;
      plan_ = std::move(plan);
    }
  }
  if (!plan_.empty()) context_->monitor.record_gap(relative_gap());
}

void Certifier::offer_bound(Potentials feasible) {
  const double height = bound_above_minima(feasible);
  if (height <= bound_height_) return;
  bound_height_ = height;
  bound_ = std::move(feasible);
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

double Certifier::relative_gap() const {
  if (plan_.empty()) return kInfinity;
  const double gap = duality_gap(problem_, plan_, bound_);
  const double rounding =
      4 * kEpsilon * (mean_magnitude(problem_, minima_) + plan_height_);  // For an optimum of zero.
  return gap <= rounding ? 0 : gap / std::max(plan_height_, gap);
}

bool Certifier::looks_converged(std::span<const Arc> arcs) const {
  double gap = 0;
  double height = 0;
  double mass = 0;
  for (const Arc& arc : arcs) {
    if (arc.flow <= 0) continue;
    mass += arc.flow;
    gap += arc.flow * arc.reduced_cost(bound_);
    height += arc.flow * arc.reduced_cost(minima_);
  }
  return mass > 0.5 && gap <= (tol_ * height) + (4 * kEpsilon * mean_magnitude(problem_, minima_));
}

Solution Certifier::finish() && {
  const Status status = converged() ? Status::kConverged : context_->monitor.limit_reached();
  return {std::move(plan_), std::move(bound_), status};
}

}  // namespace longgrain::ot
