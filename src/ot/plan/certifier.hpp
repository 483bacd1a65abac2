#pragma once

#include <span>
#include <vector>

#include "ot/problem.hpp"

namespace longgrain::ot {

struct Reading;

// The mean of |cost| over a plan's mass.
double mean_cost_size(const Problem& problem, std::span<const Shipment> plan);

// The plan's cost less the bound a'u + b'v, for a total mass of 1. It is summed as flow times
// reduced cost, which is the same thing with no cancellation.
double duality_gap(const Problem& problem, std::span<const Shipment> plan,
                   const Potentials& feasible);

// The same, plus the rounding error of the potentials if they are large enough for it to show.
double proved_gap(const Problem& problem, std::span<const Shipment> plan,
                  const Potentials& feasible);

// The same for a solution that may have a penalty.
double proved_gap(const Problem& problem, const Solution& solution);

// Keeps the best plan and the best bound that an iteration has produced, and judges the pair.
//
// The gap is taken relative to the plan's value less the row and column minima, so that a large
// constant in C cannot flatter it.
class Certifier {
 public:
  Certifier(const Problem& problem, double tol, Context& context);

  // With a penalty, any potentials will do, along with their conjugate. Returns their own bound,
  // less a constant.
  double offer_bound(Potentials feasible, double conjugate = 0);

  // Takes flows that need only be nearly feasible. Rounding them to a plan is dear, so this does it
  // only if they look good enough, if they are the `last`, and now and then, as there may be no
  // plan. With a penalty, the arcs must come by column, in the penalty's order.
  void offer_flows(std::span<const Arc> arcs, const Potentials& potentials, double cost_scale,
                   bool last);

  // For a method that will come to a plan by itself. Flows that are hard to round, as where few
  // pairs are allowed, are then passed over unless they are the last.
  void skip_hard_roundings() { insists_ = false; }

  // Whether to offer the flows that gave this reading, for an iterate that began at `origin`.
  [[nodiscard]] bool is_worth_a_look(const Reading& reading, const Potentials& origin,
                                     double cost_scale);

  // A feasible plan. An empty one is passed over.
  void offer_plan(std::vector<Shipment> plan);

  // The coarse levels' flows, which have no costs yet, and meet the masses so nearly that a quick
  // rounding will do. Empty ones are passed over.
  void offer_fallback(std::span<Arc> arcs, const Potentials& potentials, double cost_scale);
  [[nodiscard]] bool has_plan() const { return !best_.plan.empty(); }

  // Shows whoever watches a long solve the gap of a quick rounding. It changes no result.
  void preview(std::span<const Arc> arcs, const Potentials& potentials, double cost_scale) const;

  [[nodiscard]] const Potentials& minima() const { return minima_; }
  [[nodiscard]] bool converged() const { return relative_gap() <= tol_; }
  [[nodiscard]] bool tolerates(double gap) const { return gap <= tol_ * bound_height_; }

  // |X 1 - a|_1 + |X' 1 - b|_1 for the latest flows and, with a penalty, how small it should be.
  [[nodiscard]] double error() const { return latest_.error; }
  [[nodiscard]] double error_wanted() const;

  // The status is "converged" if the pair is, and else the limit that the monitor reached.
  Solution finish() &&;

 private:
  // What flows that are not yet feasible say about the plan that they would round to.
  struct Forecast {
    double gap = 0;
    double height = 0;
    double mass = 0;
    double error = 0;
    double cost_scale = 0;
  };

  [[nodiscard]] Forecast forecast(std::span<const Arc> arcs, double cost_scale) const;
  [[nodiscard]] double rounding_loss(double error) const;
  [[nodiscard]] double gap_wanted() const;
  void round(std::span<const Arc> arcs, const Potentials& potentials, bool last);
  [[nodiscard]] double rounding_floor() const;
  [[nodiscard]] double relative_gap() const;
  [[nodiscard]] double bound_above_minima(const Potentials& feasible) const;

  Problem problem_;
  Context* context_;
  double tol_;
  Potentials minima_;
  bool minima_are_rough_;  // Then they may be far too low, and heights above them too large.
  Solution best_;
  double bound_height_ = 0;  // Both less the minima.
  double plan_height_ = kInfinity;
  double gap_ = kInfinity;
  Forecast latest_;
  double loss_factor_ = 1;  // How much dearer rounding has proved than was forecast.
  bool insists_ = true;
  Index earliest_rounding_ = 0;
  Index latest_rounding_ = 1024;
};

}  // namespace longgrain::ot
