#include "ot/exact/simplex_driver.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "ot/cost/passes.hpp"
#include "ot/cost_scale.hpp"
#include "ot/exact/crash_basis.hpp"
#include "ot/plan/certifier.hpp"

namespace longgrain::ot {
namespace {

constexpr double kGrowth = 8;  // Of the radius, for each round that leaves mass unplaced.

}  // namespace

SimplexDriver::SimplexDriver(const Problem& problem, Estimate estimate, Context& context)
    : problem_(problem),
      context_(&context),
      estimate_(std::move(estimate)),
      simplex_(static_cast<Node>(problem.rows()), crash_basis(*problem.masses, estimate_)),
      audit_(problem, estimate_.cost_scale, context),
      expendable_(problem.masses->rounding_units) {
  move_centre(estimate_.cost_scale * (estimate_.set.holds_all() ? 32 : 4));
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

Round SimplexDriver::run_round() {
  simplex_.load(estimate_.set.arcs(), centre_, radius_);
  const std::optional<Index> pivots = simplex_.run(context_->monitor);
  estimate_.potentials = simplex_.potentials(centre_);
  if (!pivots) return Round::kOutOfBudget;

  const Units left = unplaced();
  if (set_holds_a_plan_ && left > expendable_ && radius_ < kLargestCost) {
    move_centre(radius_ * kGrowth);
    return Round::kUnfinished;
  }
  const bool clean = !audit_.add_violated_pairs(
      estimate_, {simplex_.tolerance(), left == 0, radius_, *pivots == 0});
  if (clean && left == 0) {
    if (refined_ || is_precise()) return Round::kOptimal;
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
      return Round::kBlocked;
    }
    move_centre(
        std::max({radius_, crossing, std::min({radius_ * kGrowth, longest_path, kLargestCost})}));
  }
  return context_->monitor.exhausted() ? Round::kOutOfBudget : Round::kUnfinished;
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
  return is_fine_enough(simplex_.tolerance(), mean_cost_size(problem_, shipments()));
}

}  // namespace longgrain::ot
