#include "ot/exact/coarse_to_fine.hpp"

#include <algorithm>
#include <utility>

#include "ot/cost_scale.hpp"
#include "ot/exact/path_driver.hpp"
#include "ot/exact/refined_plan.hpp"
#include "ot/exact/simplex_driver.hpp"
#include "ot/plan/rounding.hpp"
#include "ot/potentials.hpp"

namespace longgrain::ot {
namespace {

constexpr Index kShrink = 4;
constexpr Index kFewestNodes = 8;

Start start_from_coarser(const Problem& problem, double tol, Context& context);

template <class Driver>
Round run_until_close(Driver& driver) {
  for (;;) {
    const Round round = driver.run_round();
    const double close_enough = driver.estimate().cost_scale / 8;
    if (round != Round::kUnfinished ||
        (driver.unplaced() == 0 && driver.audit().mean_violation() < close_enough)) {
      return round;
    }
  }
}

// Whether the simplex would take long here, over differences that are well within the tolerance.
bool is_finer_than(double tol, const Problem& problem, const Estimate& estimate, Context& context) {
  constexpr double kMargin = 4;
  if (tol == 0 || std::min(problem.rows(), problem.columns()) < kSlowSimplexNodes) return false;
  const double height = lower_bound(problem, estimate.potentials) -
                        lower_bound(problem, minima_potentials(problem, context));
  return kMargin * estimate.cost_scale < tol * height;
}

// An exact method runs on coarse levels too. Splitting alone leaves errors of long range, such as a
// cluster with a little too much mass, and those are the dearest to mend on the finer levels.
// The result's fallback is this level's own plan, unless time ran out first.
Start solve_loosely(const Problem& problem, double tol, Context& context) {
  Start start = start_from_coarser(problem, tol, context);
  if (context.monitor.exhausted()) return start;
  std::vector<Arc> fallback = std::move(start.fallback);
  const auto result_of = [&](const Estimate& estimate) {
    return Start{estimate.potentials, estimate.cost_scale, {}, std::move(fallback)};
  };
  const auto run = [&](auto& driver) {
    const Round round = run_until_close(driver);
    if (context.monitor.has_time_limit() && driver.unplaced() == 0) {
      fallback = as_arcs(problem, driver.shipments());
    }
    return round;
  };
  Estimate estimate = rough_estimate(problem, std::move(start), context);
  if (context.monitor.exhausted()) return result_of(estimate);
  if (const std::optional<Units> quantum = quantum_for_paths(problem)) {
    PathDriver paths(problem, *quantum, std::move(estimate), context);
    if (run(paths) != Round::kBlocked) return result_of(paths.estimate());
    estimate = std::move(paths).release();
  }
  if (is_finer_than(tol, problem, estimate, context)) return result_of(estimate);
  SimplexDriver simplex(problem, std::move(estimate), context);
  simplex.avoid_huge_costs();
  run(simplex);
  return result_of(simplex.estimate());
}

// Any constant may pass from u to v. One that is left to grow from level to level costs digits.
std::vector<double> less_median(std::vector<double> potentials) {
  std::vector<double> present = potentials;
  std::erase(present, kAbsent);
  const auto middle = present.begin() + (std::ssize(present) / 2);
  std::ranges::nth_element(present, middle);
  for (double& potential : potentials) potential -= *middle;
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

Start start_from_coarser(const Problem& problem, double tol, Context& context) {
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
    const Start solved = solve_loosely(Problem(*coarse.cost, masses), tol, context);
    v = fine_columns(problem, coarse, less_median(solved.potentials.u), context);
    coarse_scale = solved.cost_scale;
    if (!solved.fallback.empty()) fallback = refined_plan(solved.fallback, coarse);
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
  return is_misleading(problem, start, context) ? cold_start(problem, context) : start;
}

}  // namespace

bool is_misleading(const Problem& problem, const Start& start, Context& context) {
  constexpr double kMostDigitsLost = 1e13;
  constexpr double kFarBelow = 256;
  const double raw_scale = probe_scale(problem, zero_potentials(problem), context);
  const double size = mean_magnitude(problem, start.potentials) + start.cost_scale;
  if (size > kMostDigitsLost * raw_scale) return true;
  const double bound = lower_bound(problem, start.potentials) + (kFarBelow * raw_scale);
  // The offsets leave row minima of at most 0, so a bound above 0 needs no pass to compare.
  return bound < 0 && bound < lower_bound(problem, minima_potentials(problem, context));
}

Start cold_start(const Problem& problem, Context& context) {
  Potentials potentials = minima_potentials(problem, context);
  const double scale = probe_scale(problem, potentials, context);
  return {std::move(potentials), scale, {}};
}

Start coarse_start(const Problem& problem, Context& context, double tol) {
  context.monitor.enter_stage("coarse levels");
  context.monitor.set_counting(false);
  Start start = start_from_coarser(problem, tol, context);
  context.monitor.set_counting(true);
  return start;
}

Start better_of_coarse_and(Start warm, const Problem& problem, Context& context) {
  if (std::min(problem.rows(), problem.columns()) < kSlowSimplexNodes / 4) return warm;
  Start coarse = coarse_start(problem, context);
  const bool warm_wins =
      lower_bound(problem, warm.potentials) >= lower_bound(problem, coarse.potentials);
  return std::move(warm_wins ? warm : coarse);
}

}  // namespace longgrain::ot
