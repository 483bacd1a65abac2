// Runs dual coordinate descent: which samples to step on, and when to ask the judge.
//
// A free intercept has no dual form, so it is penalised for its distance from an anchor, which
// follows it after each epoch: the proximal point method.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "sgd/linear/dual_steps.hpp"
#include "sgd/linear/methods.hpp"
#include "sgd/linear/momentum.hpp"
#include "sgd/scheduler.hpp"

namespace longgrain::sgd {
namespace {

Workload dual_workload(const Problem& problem, Context& context) {
  const double response =
      problem.all_squares / (problem.penalty.l2 * static_cast<double>(problem.samples()));
  // With the hinges most steps change nothing, and with the others the curvature is below its
  // bound.
  const double stiffness = response * problem.loss.curvature();
  const double gain = stiffness / (1 + stiffness) * (problem.loss.has_flat_part() ? 0.5 : 0.75);
  return describe_workload(problem, problem.outputs(), gain, context);
}

class DualSolver {
 public:
  DualSolver(const Fitting& fitting, Vector& multipliers)
      : fitting_(fitting),
        problem_(fitting.problem),
        context_(fitting.context),
        multipliers_(multipliers),
        combined_(problem_.point_size()),
        point_(problem_.point_size()),
        anchors_(problem_.outputs()),
        steps_(problem_, multipliers, context_.team.size()),
        momentum_(problem_, context_),
        scheduler_(dual_workload(problem_, context_), combined_, fitting.options.schedule,
                   context_) {}

  void solve(std::span<const double> start) {
    begin(start);
    Pace pace(fitting_);
    Judge& judge = fitting_.judge;
    do {
      const double expected = step_until_worth_a_look();
      examine();
      if (judge.satisfied() || pace.too_slow(epochs_)) break;
      if (expected > 0) optimism_ = std::clamp(optimism_ * judge.gap() / expected, 1.0, 100.0);
      if (scheduler_.may_lose_changes()) recombine();
      if (problem_.loss.has_flat_part()) wake_samples();
      follow_intercepts();
      momentum_.stop();
    } while (!context_.monitor.exhausted());
    fitting_.report.staleness = scheduler_.staleness();
  }

 private:
  [[nodiscard]] std::span<double> intercepts() {
    return std::span(combined_).last(anchors_.size());
  }

  void begin(std::span<const double> start) {
    const Index outputs = problem_.outputs();
    for (Index k = 0; k < outputs && problem_.intercept == Intercept::kFree; ++k) {
      intercepts()[k] = anchors_[k] = problem_.penalty.l2 * start.last(outputs)[k];
    }
    if (fitting_.options.warm_start) {
      problem_.fit_multipliers(fitting_.judge.scores(), multipliers_, context_);
      recombine();
    }
    if (problem_.loss.has_flat_part()) {
      active_.resize(problem_.samples());
      std::iota(active_.begin(), active_.end(), 0);
    }
  }

  // Forms v afresh from the multipliers.
  void recombine() {
    fitting_.sweeper.combine(multipliers_, combined_);
    for (Index k = 0; k < problem_.outputs(); ++k) intercepts()[k] += anchors_[k];
  }

  // Returns the gap that it expects.
  double step_until_worth_a_look() {
    Monitor& monitor = context_.monitor;
    const Judge& judge = fitting_.judge;
    // Samples that rest may have woken, so do not go too far without them.
    const double enough = problem_.loss.has_flat_part() && judge.has_examined()
                              ? std::max(0.7 * judge.goal(), 1e-3 * judge.gap())
                              : judge.goal();
    const double deadline = Pace::next_look(epochs_);
    double previous = 0;
    double expected = 0;
    while (!monitor.exhausted()) {
      const double tallied = run_epoch();
      // The tally is of the epoch's middle, and each sample's is from before its step.
      const double fall = previous > 0 ? tallied / previous : 1;
      expected = optimism_ * tallied * std::clamp(fall, 0.03, 1.0);
      if (fall > 3 || !std::isfinite(tallied)) scheduler_.slow_down();
      if (expected <= enough || epochs_ >= deadline || !std::isfinite(tallied)) break;
      if (previous > 0) push_on(fall);
      follow_intercepts();
      std::erase_if(active_, [&](Index sample) { return steps_.idle[sample] != 0; });
      previous = tallied;
    }
    ++epochs_;  // The judge's pass.
    return expected;
  }

  double run_epoch() {
    const std::uint64_t key = scramble(fitting_.options.seed) + sweeps_++;
    const bool shrinks = problem_.loss.has_flat_part();
    if (shrinks) {
      scheduler_.run(steps_, key, active_);
    } else {
      scheduler_.run(steps_, key);
    }
    const auto all = static_cast<double>(problem_.samples());
    epochs_ += shrinks ? std::min(static_cast<double>(active_.size() + 1), all) / all : 1;
    count_epochs();

    const DualSteps::Tally tally = steps_.take_tally();
    if (shrinks) {
      steps_.safe_distance =
          kSafeViolations * std::sqrt(tally.squared_violations / std::max(tally.moves, 1.0));
    }
    return tally.gap;
  }

  void push_on(double fall) {
    const bool shrinks = problem_.loss.has_flat_part();
    for (Index k = 0; k < problem_.outputs(); ++k) intercepts()[k] -= anchors_[k];
    momentum_.push(multipliers_, combined_,
                   shrinks ? std::optional<std::span<const Index>>(active_) : std::nullopt, fall);
    for (Index k = 0; k < problem_.outputs(); ++k) intercepts()[k] += anchors_[k];
    // Momentum carries on the threads' overshoot too, which would cancel all that it gains.
    if (momentum_.is_strong() && !std::exchange(slowed_for_momentum_, true)) scheduler_.slow_down();
  }

  void follow_intercepts() {
    for (Index k = 0; k < problem_.outputs() && problem_.intercept == Intercept::kFree; ++k) {
      intercepts()[k] += intercepts()[k] - std::exchange(anchors_[k], intercepts()[k]);
    }
  }

  void count_epochs() {
    const auto whole = static_cast<Index>(epochs_);
    context_.monitor.count(context_.monitor.allowance(whole - std::exchange(counted_, whole)));
  }

  void examine() {
    for_each_index(context_, problem_.point_size(), 1, [&](Index at) {
      point_[at] = soft_threshold(combined_[at], problem_.penalty_at(at).l1) / problem_.penalty.l2;
    });
    fitting_.judge.examine(point_, multipliers_);
  }

  void wake_samples() {
    const std::span<const double> scores = fitting_.judge.scores();
    const auto shortfall = [&](Index at) { return 1 - (problem_.labels[at] * scores[at]); };
    const auto a = [&](Index at) { return problem_.labels[at] * multipliers_[at]; };
    // Those that woke have shown how far margins really move.
    const double safe_distance = std::exchange(steps_.safe_distance, 0);
    double squares = 0;
    double woken = 0;
    for (Index at = 0; at < problem_.samples(); ++at) {
      if (steps_.idle[at] == 0 || steps_.rests(a(at), shortfall(at))) continue;
      squares += shortfall(at) * shortfall(at);
      ++woken;
    }
    steps_.safe_distance =
        std::max(safe_distance, kSafeViolations * std::sqrt(squares / std::max(woken, 1.0)));
    active_.clear();
    for (Index at = 0; at < problem_.samples(); ++at) {
      if (!steps_.rests(a(at), shortfall(at))) active_.push_back(at);
    }
  }

  // A margin is safe from this many times the typical violation.
  static constexpr double kSafeViolations = 2;

  const Fitting& fitting_;
  const Problem& problem_;
  Context& context_;
  Vector& multipliers_;
  Vector combined_;
  Vector point_;
  std::vector<double> anchors_;
  DualSteps steps_;
  Momentum momentum_;
  Scheduler scheduler_;
  std::vector<Index> active_;
  std::uint64_t sweeps_ = 0;
  double epochs_ = 0;  // Steps and the judge's passes, in whole passes over the samples.
  Index counted_ = 0;
  bool slowed_for_momentum_ = false;
  double optimism_ = 1;  // How much larger the gap has proved than expected.
};

}  // namespace

void solve_dual(const Fitting& fitting, std::span<const double> start, Vector& multipliers) {
  fitting.context.monitor.enter_stage("dual coordinate descent");
  multipliers = Vector(fitting.problem.samples() * fitting.problem.outputs());
  DualSolver(fitting, multipliers).solve(start);
}

}  // namespace longgrain::sgd
