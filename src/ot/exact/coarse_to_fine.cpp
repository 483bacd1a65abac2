#include "ot/exact/coarse_to_fine.hpp"

#include <algorithm>
#include <utility>

#include "ot/cost_scale.hpp"
#include "ot/exact/exact_driver.hpp"
#include "ot/exact/ties.hpp"
#include "ot/median.hpp"
#include "ot/plan/certifier.hpp"
#include "ot/plan/rounding.hpp"
#include "ot/plan/split_shipments.hpp"
#include "ot/potentials.hpp"

namespace longgrain::ot {
namespace {

constexpr Index kShrink = 4;
constexpr Index kFewestNodes = 8;

// A small mean can hide a few rows that belong to another cluster. The next level's paths would
// carry their mass there at many times the price of a round here.
void run_until_close(ExactDriver& driver) {
  while (driver.run_round() == Round::kUnfinished) {
    const double close = driver.estimate().cost_scale / (driver.takes_paths() ? 1000 : 8);
    if (driver.is_audited() && driver.unplaced() == 0 && driver.audit().mean_violation() < close)
      return;
  }
}

// Whether the simplex would take long here, over differences that are well within the tolerance.
bool is_finer_than(double tol, const Problem& problem, const Estimate& estimate, Context& context) {
  constexpr double kMargin = 4;
  if (tol == 0 || std::min(problem.rows(), problem.columns()) < kSlowSimplexNodes ||
      quantum_for_paths(problem))
    return false;
  const double height = lower_bound(problem, estimate.potentials) -
                        lower_bound(problem, minima_potentials(problem, context));
  return kMargin * estimate.cost_scale < tol * height;
}

// Any constant may pass from u to v. One that is left to grow from level to level costs digits.
std::vector<double> less_median(std::vector<double> potentials) {
  std::vector<double> present = potentials;
  std::erase(present, kAbsent);
  const double median = median_of(present);
  for (double& potential : potentials) potential -= median;
  return potentials;
}

// The c-transform of the coarse rows' potentials.
std::vector<double> fine_columns(const Problem& problem, const CoarseProblem& coarse,
                                 std::span<const double> coarse_u, Context& context) {
  if (coarse.bridge) return column_transform(*coarse.bridge, coarse_u, context);
  std::vector<double> u(problem.rows(), kAbsent);
  for (Index i = 0; i < coarse.cost->rows(); ++i) u[coarse.rows.representatives[i]] = coarse_u[i];
  return column_transform(*problem.cost, u, context);
}

// A coarse plan, split among the members of its groups.
std::vector<Arc> refined_plan(std::span<const Arc> plan, const CoarseProblem& coarse) {
  const auto queues = [](const Groups& groups) {
    return MemberQueues<Groups::Member>(groups.members, std::ssize(groups.masses));
  };
  return split_shipments(plan, &Arc::flow, queues(coarse.rows), queues(coarse.columns));
}

class Levels {
 public:
  Levels(const Problem& finest, double tol, Context& context)
      : tol_(tol), linear_(finest.penalty == nullptr), context_(&context) {}

  Start start_from_coarser(const Problem& problem);

 private:
  Start solve_loosely(const Problem& problem);
  bool skips(const Problem& problem, Start& start);

  double tol_;
  bool linear_;  // With a penalty, the levels' plans serve nothing.
  Context* context_;
  bool skipped_last_ = false;
};

// Whether the coarser plan and potentials will do for this level too. Each finer level adds to
// their gap, though less than the one before, so the first level to be skipped needs most room.
bool Levels::skips(const Problem& problem, Start& start) {
  constexpr Index kFewestWorthSkipping = 256;
  const double margin = std::exchange(skipped_last_, false) ? 1.25 : 2.5;
  if (tol_ == 0 || start.fallback.empty() ||
      problem.rows() + problem.columns() < kFewestWorthSkipping)
    return false;
  Certifier certifier(problem, tol_ / margin, *context_);
  certifier.offer_bound(start.potentials);
  certifier.offer_fallback(start.fallback, start.potentials, start.cost_scale);
  if (!certifier.converged()) return false;
  start.fallback = as_arcs(problem, std::move(certifier).finish().plan);
  skipped_last_ = true;
  return true;
}

// An exact method runs on coarse levels too. Splitting alone leaves errors of long range, such as a
// cluster with a little too much mass, and those are the dearest to mend on the finer levels.
// The result's fallback is this level's own plan, if it got that far.
Start Levels::solve_loosely(const Problem& problem) {
  Context& context = *context_;
  Start start = start_from_coarser(problem);
  if (context.monitor.exhausted() || skips(problem, start)) return start;
  std::vector<Arc> fallback = std::move(start.fallback);
  const auto result_of = [&](const Estimate& estimate) {
    return Start{estimate.potentials, estimate.cost_scale, {}, std::move(fallback)};
  };
  Estimate estimate = rough_estimate(problem, std::move(start), context);
  if (context.monitor.exhausted() || is_finer_than(tol_, problem, estimate, context)) {
    return result_of(estimate);
  }
  ExactDriver driver(problem, std::move(estimate), ExactDriver::Aim::kStart, context);
  run_until_close(driver);
  if (linear_ && driver.unplaced() == 0) {
    fallback = as_arcs(problem, driver.shipments());
  }
  return result_of(driver.estimate());
}

Start Levels::start_from_coarser(const Problem& problem) {
  Context& context = *context_;
  const Index rows = count_with_mass(problem.a);
  const Index columns = count_with_mass(problem.b);
  if (rows * columns <= kTinyEntries || std::min(rows, columns) == 1 ||
      context.monitor.exhausted()) {
    return cold_start(problem, context);
  }
  std::vector<double> v;
  std::vector<Arc> fallback;
  double coarse_scale = 0;
  {  // The coarse matrix is freed before this level takes any memory.
    const CoarseProblem coarse =
        problem.cost->coarsen(problem.a, problem.b, std::max(rows / kShrink, kFewestNodes),
                              std::max(columns / kShrink, kFewestNodes), context);
    if (!coarse.cost) return cold_start(problem, context);
    const Masses masses = make_masses(coarse.rows.masses, coarse.cost->rows(),
                                      coarse.columns.masses, coarse.cost->columns(), kEpsilon);
    const Start solved = solve_loosely(Problem(*coarse.cost, masses));
    v = fine_columns(problem, coarse, less_median(solved.potentials.u), context);
    coarse_scale = solved.cost_scale;
    if (!coarse.rows.members.empty()) fallback = refined_plan(solved.fallback, coarse);
  }
  Start start{potentials_from_columns(problem, std::move(v), context),
              coarse_scale,
              {},
              std::move(fallback)};
  if (!start.fallback.empty() && context.monitor.exhausted()) return start;
  // The coarse problem may have had too few allowed pairs to show any scale.
  if (coarse_scale <=
      (kHugeRatio * kEpsilon * mean_magnitude(problem, start.potentials)) + kSmallestScale) {
    start.cost_scale = probe_scale(problem, start.potentials, context);
  }
  // Where most pairs have a huge cost, the coarse problem may have had to use some.
  if (is_misleading(problem, start, 0, context)) return cold_start(problem, context);
  if (linear_) adopt_fallback_if_tied(problem, start);
  return start;
}

}  // namespace

bool is_misleading(const Problem& problem, const Start& start, double enough, Context& context) {
  constexpr double kMostDigitsLost = 1e13;
  constexpr double kFarBelow = 256;
  const double raw_scale = probe_scale(problem, zero_potentials(problem), context);
  const double size = mean_magnitude(problem, start.potentials) + start.cost_scale;
  if (size > kMostDigitsLost * raw_scale) return true;
  const double bound = lower_bound(problem, start.potentials) + (kFarBelow * raw_scale);
  return bound < enough && bound < lower_bound(problem, minima_potentials(problem, context));
}

Start cold_start(const Problem& problem, Context& context) {
  Potentials potentials = minima_potentials(problem, context);
  const double scale = probe_scale(problem, potentials, context);
  return {std::move(potentials), scale, {}};
}

Start coarse_start(const Problem& problem, Context& context, double tol) {
  context.monitor.enter_stage("coarse levels");
  context.monitor.set_counting(false);
  Start start = Levels(problem, tol, context).start_from_coarser(problem);
  context.monitor.set_counting(true);
  return start;
}

Start better_of_coarse_and(Start warm, const Problem& problem, Context& context, double tol) {
  if (std::min(problem.rows(), problem.columns()) < kSlowSimplexNodes / 4) return warm;
  Start coarse = coarse_start(problem, context, tol);
  const bool warm_wins =
      lower_bound(problem, warm.potentials) >= lower_bound(problem, coarse.potentials);
  if (!warm_wins) return coarse;
  warm.fallback = std::move(coarse.fallback);
  return warm;
}

}  // namespace longgrain::ot
