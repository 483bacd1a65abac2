#include "ot/exact/simplex_driver.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "ot/cost/passes.hpp"
#include "ot/cost_scale.hpp"
#include "ot/exact/crash_basis.hpp"
#include "ot/plan/certifier.hpp"
#include "ot/potentials.hpp"

namespace longgrain::ot {
namespace {

constexpr double kGrowth = 8;    // Of the radius, for each round that leaves mass unplaced.
constexpr double kJitter = 0.1;  // In units of the cost scale.
constexpr int kPairsPerNode = 4;

// Low enough that neither a tie nor a rounding error looks like a violation.
Potentials lowered(Potentials potentials, double tolerance) {
  for (double& u : potentials.u) u -= tolerance + (4 * kEpsilon * std::abs(u));
  for (double& v : potentials.v) v -= 4 * kEpsilon * std::abs(v);
  return potentials;
}

}  // namespace

SimplexDriver::SimplexDriver(const Problem& problem, Estimate estimate, Context& context)
    : problem_(problem),
      context_(&context),
      estimate_(std::move(estimate)),
      simplex_(static_cast<Node>(problem.rows()), crash_basis(*problem.masses, estimate_)),
      jitter_(estimate_.cost_scale * kJitter),
      expendable_(problem.masses->rounding_units) {
  move_centre(estimate_.cost_scale * kGrowth * (estimate_.set.holds_all() ? 4 : 1));
}

// The centre and the radius are short binary fractions, so whole-number costs give exact
// potentials.
void SimplexDriver::move_centre(double radius) {
  const double quantum = std::ldexp(1.0, std::ilogb(std::max(radius, kSmallestScale)) - 10);
  const auto snap = [quantum](double value) {
    return std::abs(value) < 0x1p52 * quantum ? std::rint(value / quantum) * quantum : value;
  };
  radius_ = snap(std::max(radius, kSmallestScale));
  centre_ = estimate_.potentials;
  std::ranges::transform(centre_.u, centre_.u.begin(), snap);
  std::ranges::transform(centre_.v, centre_.v.begin(), snap);
}

SimplexDriver::State SimplexDriver::run_round() {
  simplex_.load(estimate_.set.arcs(), centre_, radius_);
  const std::optional<Index> pivots = simplex_.run(context_->monitor);
  estimate_.potentials = simplex_.potentials(centre_);
  if (!pivots) return State::kOutOfBudget;

  const Units left = unplaced();
  if (set_holds_a_plan_ && left > expendable_ && radius_ < kLargestCost) {
    move_centre(radius_ * kGrowth);
    return State::kUnfinished;
  }
  const bool clean = !add_violated_pairs(*pivots == 0);
  if (clean && left == 0) {
    if (refined_ || is_precise()) return State::kOptimal;
    refined_ = true;
    move_centre(0x1p16 * simplex_.tolerance());
  } else if (left > 0) {
    // No path of the pairs in use costs more than this. If mass is unplaced at such a radius, it
    // needs other pairs, and a larger radius would only inflate the potentials.
    const double dearest = dearest_in_use();
    const double longest_path = static_cast<double>(problem_.rows() + problem_.columns()) * dearest;
    const double crossing = clean ? cheapest_crossing() : 0;
    const bool is_speck = problem_.share(left) < 64 * kEpsilon;
    const double too_dear = is_speck ? longest_path : std::max(longest_path, kHugeRatio * dearest);
    if (crossing >= kLargestCost || (crossing > too_dear && left <= expendable_)) {
      return State::kBlocked;
    }
    move_centre(
        std::max({radius_, crossing, std::min({radius_ * kGrowth, longest_path, kLargestCost})}));
  }
  return context_->monitor.exhausted() ? State::kOutOfBudget : State::kUnfinished;
}

bool SimplexDriver::add_violated_pairs(bool stalled) {
  if (stalled) jitter_ /= 1024;  // The jitter may have hidden the violated pairs behind others.
  const Potentials strict = lowered(estimate_.potentials, simplex_.tolerance());
  if (estimate_.set.holds_all()) {
    bound_ = potentials_from_columns(problem_, strict.v, *context_);
    return false;
  }

  // Pairs that are nearly violated come too, since the next pivots would violate many of them.
  const double near = (estimate_.cost_scale / 4) + (unplaced() > 0 ? radius_ / 16 : 0);
  Priced priced = price(*problem_.cost, strict,
                        {.per_row = kPairsPerNode,
                         .per_column = kPairsPerNode,
                         .jitter = jitter_,
                         .seed = estimate_.refreshes++,
                         .limit = near},
                        *context_);
  double violation = 0;
  Index violated_rows = 0;
  mean_violation_ = 0;
  for (Index i = 0; i < problem_.rows(); ++i) {
    if (strict.u[i] <= priced.row_transform[i]) continue;
    violation += strict.u[i] - priced.row_transform[i];
    mean_violation_ += problem_.a[i] * (strict.u[i] - priced.row_transform[i]);
    ++violated_rows;
  }
  bound_ = {std::move(priced.row_transform), strict.v};
  if (violated_rows == 0 && unplaced() == 0) return false;
  estimate_.set.merge(priced.arcs, WorkingSet::Idle::kKeep, *problem_.cost);
  if (violated_rows == 0) return false;
  jitter_ = std::min(stalled ? jitter_ : estimate_.cost_scale * kJitter,
                     violation / static_cast<double>(violated_rows));
  return true;
}

// The least reduced cost from the trees with spare mass to the trees that lack it. If there is no
// such pair, those rows block every plan.
double SimplexDriver::cheapest_crossing() {
  const std::vector<bool> is_short = simplex_.short_of_mass();
  std::vector<double> v = estimate_.potentials.v;
  for (Index j = 0; j < problem_.columns(); ++j) {
    if (!is_short[problem_.rows() + j]) v[j] = kAbsent;
  }
  const std::vector<double> lowest = row_transform(*problem_.cost, v, *context_);
  double cheapest = kInfinity;
  for (Index i = 0; i < problem_.rows(); ++i) {
    if (!is_short[i]) cheapest = std::min(cheapest, lowest[i] - estimate_.potentials.u[i]);
  }
  return cheapest;
}

double SimplexDriver::dearest_in_use() const {
  double dearest = estimate_.cost_scale;
  for (const Shipment& shipment : shipments()) dearest = std::max(dearest, std::abs(shipment.cost));
  return dearest;
}

// A radius that grew large for the sake of a little mass leaves ticks too coarse for the rest.
bool SimplexDriver::is_precise() const {
  const double cost = mean_cost_size(problem_, shipments());
  return simplex_.tolerance() <= 1e-11 * cost || cost == 0;
}

}  // namespace longgrain::ot
