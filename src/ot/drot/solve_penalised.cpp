#include "ot/drot/solve_penalised.hpp"

#include <algorithm>
#include <utility>

#include "ot/drot/sparse_iterate.hpp"
#include "ot/penalty/coverage.hpp"
#include "ot/penalty/lift.hpp"
#include "ot/penalty/penalty.hpp"
#include "ot/penalty/quadratic_newton.hpp"
#include "ot/penalty/support.hpp"
#include "ot/plan/certifier.hpp"

namespace longgrain::ot {
namespace {

constexpr double kLeastReach = 2;

class PenalisedSolver {
 public:
  PenalisedSolver(const Problem& problem, Start start, double tol, Context& context)
      : problem_(problem),
        context_(&context),
        tol_(tol),
        certifier_(problem, tol, context),
        estimate_(lift(problem, std::move(start), context)) {
    estimate_.least_scale = estimate_.cost_scale / 2;
  }

  Solved solve(bool use_newton) && {
    const char* method = "drot";
    for (;;) {
      height_ = mean_height(estimate_.set, estimate_.potentials);
      coverage_.update(problem_, estimate_, height_, held_back_, *context_);
      auto [bound, conjugate] = penalised_bound(problem_, estimate_.set, estimate_.potentials,
                                                coverage_.margin(), *context_);
      adapt_reach(certifier_.offer_bound(std::move(bound), conjugate));
      const bool last = context_->monitor.exhausted();
      certifier_.offer_flows(estimate_.set.arcs(), estimate_.potentials, scale(), last);
      if (last || certifier_.converged()) return {std::move(certifier_).finish(), method};
      if (use_newton && take_newton_steps()) {
        method = "drot-newton";
      } else {
        take_splitting_steps();
      }
    }
  }

 private:
  [[nodiscard]] double scale() const { return estimate_.cost_scale + height_; }

  // A trust region: the potentials may go farther next time only if going this far paid.
  void adapt_reach(double bound) {
    const bool paid = bound >= std::exchange(last_bound_, bound);
    if (bound > best_bound_) gained_at_ = context_->monitor.iterations();
    best_bound_ = std::max(best_bound_, bound);
    sizes_.reach = std::max(sizes_.reach * (held_back_ && paid ? 4 : 0.5), kLeastReach);

    // Among near ties the scale can be far too small, and would hide the pairs that are needed.
    constexpr double kFarReach = 64;
    if (sizes_.reach > kFarReach) {
      estimate_.least_scale = estimate_.cost_scale = std::min(4 * scale(), kLargestCost);
      sizes_.reach /= 4;
    }
  }

  [[nodiscard]] bool plan_is_wide() const {
    constexpr Index kArcsPerNode = 3;
    const auto in_use =
        std::ranges::count_if(estimate_.set.arcs(), [](const Arc& arc) { return arc.flow > 0; });
    return height_ > 0 && in_use >= kArcsPerNode * (problem_.rows() + problem_.columns());
  }

  // Newton's method goes on from the start for as long as the plan is wide and it gains. Splitting
  // always converges, so it takes over otherwise, and hands back only potentials that are close.
  bool take_newton_steps() {
    constexpr double kClose = 0.05;
    constexpr int kMostStalls = 8;
    if (context_->monitor.iterations() < next_newton_ || !plan_is_wide()) return false;
    QuadraticNewton newton(problem_, estimate_.set, estimate_.potentials, *context_);
    if (epochs_ > 0 && newton.error() > kClose) return false;
    newton.run({certifier_.error_wanted(), coverage_.margin(), std::min(scale(), 8 * height_)});
    newton.store(estimate_.set, estimate_.potentials);
    if (newton.error() < least_newton_error_ / 2) {
      least_newton_error_ = newton.error();
    } else if (++stalls_ > kMostStalls) {
      next_newton_ = 4 * context_->monitor.iterations();
    }
    held_back_ = newton.has_lone_node();
    return true;
  }

  void take_splitting_steps() {
    // Once the scale has settled, rho must not follow it.
    if (++epochs_ > 2) sizes_.boldness *= scale() / sizes_.cost_scale;
    sizes_.cost_scale = scale();
    if (const Index done = context_->monitor.iterations(); done > (2 * gained_at_) + 1024) {
      sizes_.boldness = StepSizes{}.boldness;  // Rounding noise may have steered it to an extreme.
      gained_at_ = done;
    }
    // A device's steps are cheap beside the host's work between epochs, which longer ones halve.
    const Index fewest = steps_on_device(problem_, estimate_.set) ? 192 : 48;
    const Index steps = std::clamp<Index>(context_->monitor.iterations() / 4, fewest, 8192);
    const double accuracy = std::min(tol_, certifier_.error());
    Movement moved = run_epoch(problem_, estimate_, sizes_, steps, accuracy, *context_);
    held_back_ = moved.held_back;

    // A group's entries settle among themselves at any rho. What takes long is the potentials'
    // drift.
    constexpr double kLeanForGroups = 0.3;
    if (problem_.penalty->has_groups()) moved.primal *= kLeanForGroups;
    sizes_.rebalance(moved);
  }

  Problem problem_;
  Context* context_;
  double tol_;
  Certifier certifier_;
  Estimate estimate_;
  Coverage coverage_;
  double height_ = 0;
  bool held_back_ = false;

  StepSizes sizes_{.reach = kLeastReach};
  double last_bound_ = -kInfinity;
  double best_bound_ = -kInfinity;
  Index gained_at_ = 0;
  Index epochs_ = 0;

  double least_newton_error_ = kInfinity;
  int stalls_ = 0;
  Index next_newton_ = 0;
};

}  // namespace

Solved solve_penalised(const Problem& problem, Start start, double tol, bool use_newton,
                       Context& context) {
  context.monitor.enter_stage("splitting");
  return PenalisedSolver(problem, std::move(start), tol, context).solve(use_newton);
}

}  // namespace longgrain::ot
