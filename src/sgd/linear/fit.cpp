// Chooses the methods for a linear model, and reports what the judge has found.
#include <string>

#include "base/text.hpp"
#include "longgrain/sgd/linear.hpp"
#include "sgd/linear/methods.hpp"
#include "sgd/plain_sgd.hpp"

namespace longgrain::sgd {
namespace {

constexpr Index kDefaultIterations = 10'000;

void check_solver(const LinearOptions& options) {
  if (options.solver == Solver::kDual && options.l2 == 0) {
    reject("the solver 'dual' needs an L2 penalty; choose 'auto'");
  }
  if (options.solver == Solver::kSaga && options.loss == Loss::kHinge) {
    reject("the solver 'saga' needs a smooth loss, which the hinge is not; choose 'auto'");
  }
  if (options.step && options.solver != Solver::kHogwild) {
    reject("step is given, but only the solver 'hogwild' takes one");
  }
}

// Whether going on to rounding error takes only milliseconds.
bool is_small(const Problem& problem) {
  constexpr Index kEntries = 20'000;
  return (problem.rows.stored() + problem.samples() + problem.features()) * problem.outputs() <=
         kEntries;
}

// Plain SGD also comes to rest when its step has decayed too soon. The residual shows that, unless
// kinks make it large at any point but the optimum itself.
bool has_only_stalled(const Problem& problem, const Judge& judge) {
  constexpr double kFarOff = 0.05;
  return problem.loss.smooth() && problem.penalty.l1 == 0 && judge.residual() > kFarOff;
}

const char* name_of_first_method(bool dual, bool saga) {
  if (dual) return "dual";
  return saga ? "saga" : "newton";
}

// Returns the names of the methods that ran.
std::string reach_optimum(const Fitting& fitting, std::span<const double> start) {
  const LinearOptions& options = fitting.options;
  Monitor& monitor = fitting.context.monitor;
  Judge& judge = fitting.judge;
  monitor.set_default_max_iter(kDefaultIterations);
  const bool automatic = options.solver == Solver::kAuto;
  const bool dual = automatic ? options.l2 > 0 : options.solver == Solver::kDual;
  const bool saga = !dual && options.loss != Loss::kHinge;

  Vector multipliers;
  if (options.warm_start) judge.examine(start);
  const bool unsolved = options.warm_start == nullptr || !judge.satisfied();
  if (options.warm_start && !judge.has_examined())
    reject("the earlier model's objective overflows");
  if (unsolved && dual) solve_dual(fitting, start, multipliers);
  if (unsolved && saga) solve_saga(fitting, start);
  // The start may be better than where a short or slow run has got to.
  if (!options.warm_start && (!judge.has_examined() || judge.is_worse_than_constant())) {
    judge.examine(start);
  }
  if (!judge.has_examined()) throw Diverged("the objective overflows; scale the data");

  std::string method = name_of_first_method(dual, saga);
  if (!unsolved) method = "warm_start";
  // With no penalty there is no gap, and a small residual can hide features that are nearly alike.
  const bool polish = !options.tol && (is_small(fitting.problem) || fitting.problem.penalty.none());
  if (automatic && (polish || !judge.satisfied()) && !monitor.exhausted()) {
    solve_newton(fitting, multipliers, polish);
    method = dual || saga || !unsolved ? method + "+newton" : "newton";
  }
  Summary& summary = fitting.report.summary;
  summary.status = judge.satisfied() ? Status::kConverged : monitor.limit_reached();
  summary.iterations = monitor.iterations();
  fitting.report.history = judge.history();
  return method;
}

}  // namespace

LinearResult fit(const Samples& x, std::span<const double> y, const LinearOptions& options) {
  Context context(options);
  check_solver(options);
  const Problem problem(x, y, options, context);
  const Vector start = problem.start(options.warm_start, context);
  LinearResult result;
  Sweeper sweeper(problem, context);
  Judge judge(problem, options, sweeper, context);
  const Fitting fitting{problem, options, context, sweeper, judge, result};

  std::string method = "hogwild";
  if (options.solver == Solver::kHogwild) {
    solve_hogwild(fitting, start);
    result.stalled =
        result.summary.status == Status::kConverged && has_only_stalled(problem, judge);
    if (result.stalled) result.summary.status = Status::kIterationLimit;
  } else {
    method = reach_optimum(fitting, start);
    result.stalled = !judge.satisfied() && !context.monitor.exhausted();
  }
  result.model = problem.model_at(judge.point());
  result.objective = judge.objective();
  result.gap = judge.gap();
  result.residual = judge.residual();
  result.conflicts = problem.conflicts;
  close_summary(result.summary, method, context);
  return result;
}

}  // namespace longgrain::sgd
