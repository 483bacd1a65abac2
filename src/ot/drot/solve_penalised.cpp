#include "ot/drot/solve_penalised.hpp"

#include <algorithm>
#include <utility>

#include "ot/drot/sparse_iterate.hpp"
#include "ot/penalty/penalty.hpp"
#include "ot/penalty/quadratic_newton.hpp"
#include "ot/penalty/support.hpp"
#include "ot/plan/certifier.hpp"

namespace longgrain::ot {
namespace {

#define kLeastReach 2.0

// The most by which any u_i + v_j is higher in `to`.
double largest_rise(const Potentials& from, const Potentials& to) {
  const auto rise = [](std::span<const double> before, std::span<const double> after) {
    double largest = -kInfinity;
    for (std::size_t node = 0; node < before.size(); ++node) {
      if (before[node] != kAbsent) largest = std::max(largest, after[node] - before[node]);
    }
    return largest;
  };
  return rise(from.u, to.u) + rise(from.v, to.v);
}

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

  Solution solve(bool use_newton) && {
    for (;;) {
      height_ = mean_height(estimate_.set, estimate_.potentials);
      keep_covered();
      auto [bound, conjugate] =
          penalised_bound(problem_, estimate_.set, estimate_.potentials, margin_, *context_);
      adapt_reach(certifier_.offer_bound(std::move(bound), conjugate));
      const bool last = context_->monitor.exhausted();
      certifier_.offer_flows(estimate_.set.arcs(), estimate_.potentials, scale(), last);
      if (last || certifier_.converged()) return std::move(certifier_).finish();

      const Potentials before = estimate_.potentials;
      if (!use_newton || !take_newton_steps()) take_splitting_steps();
      rise_ = std::max(0.0, largest_rise(before, estimate_.potentials));
    }
  }

 private:
  [[nodiscard]] double scale() const { return estimate_.cost_scale + height_; }

  // While the potentials have risen by less than the set's margin, it holds every pair with a
  // positive Z, and C need not be read. A margin far wider than they move only slows the steps.
  void keep_covered() {
    const double expected = 3 * rise_;
    const double widest = 0.5 * height_;
    const bool settled = expected < widest + (0.25 * estimate_.cost_scale);
    const double wanted = settled ? expected : widest;
    if (!covered_at_.u.empty()) {
      margin_ = covered_margin_ - largest_rise(covered_at_, estimate_.potentials);
      if (margin_ >= rise_ / 2 && covered_margin_ <= wanted + (0.1 * scale())) return;
    }
    // Where few pairs are near, or a node is far from all, a threshold does not look far enough.
    std::vector<Arc> extra;
    if (!settled && (height_ < 2 * estimate_.cost_scale || held_back_)) {
      Priced priced = shortlist(problem_, estimate_, *context_);
      problem_.cost->gather(priced.arcs);
      if (estimate_.refreshes > 1) update_scale(estimate_, priced.arcs, priced.row_transform);
      extra = std::move(priced.arcs);
    }
    cover(problem_, estimate_.set, estimate_.potentials, wanted, std::move(extra), *context_);
    covered_at_ = estimate_.potentials;
    margin_ = covered_margin_ = wanted;
  }

  // A trust region: the potentials may go farther next time only if going this far paid.
  void adapt_reach(double bound) {
    const bool paid = bound >= std::exchange(last_bound_, bound);
    sizes_.reach = std::clamp(sizes_.reach * (held_back_ && paid ? 4 : 0.5), kLeastReach, 1e12);
  }

  // Newton's method goes on from the start for as long as the plan is wide and it gains. Splitting
  // always converges, so it takes over otherwise, and hands back only potentials that are close.
  bool take_newton_steps() {
    constexpr double kClose = 0.05;
    constexpr int kMostStalls = 8;
    const auto in_use =
        std::ranges::count_if(estimate_.set.arcs(), [](const Arc& arc) { return arc.flow > 0; });
    const bool wide = in_use >= 3 * (problem_.rows() + problem_.columns());
    if (!wide || height_ == 0 || context_->monitor.iterations() < next_newton_) return false;
    QuadraticNewton newton(problem_, estimate_.set, estimate_.potentials, *context_);
    if (epochs_ > 0 && newton.error() > kClose) return false;
    newton.run({certifier_.error_wanted(), margin_, std::min(scale(), 8 * height_)});
    newton.store(estimate_.set, estimate_.potentials);
    if (newton.error() < least_newton_error_ / 2) {
      least_newton_error_ = newton.error();
    } else if (++stalls_ > kMostStalls) {
      next_newton_ = 4 * context_->monitor.iterations();
    }
    held_back_ = false;
    return true;
  }

  void take_splitting_steps() {
    // Once the scale has settled, rho must not follow it.
    if (++epochs_ > 2) sizes_.boldness *= scale() / sizes_.cost_scale;
    sizes_.cost_scale = scale();
    const Index steps = std::clamp<Index>(context_->monitor.iterations() / 4, 48, 8192);
    Movement moved = run_epoch(problem_, estimate_, sizes_, steps,
                               std::min(tol_, certifier_.error()), *context_);
    held_back_ = moved.held_back;
    // A group's entries settle among themselves at any rho. What takes long is the potentials'
    // drift.
    moved.primal *= problem_.penalty->has_groups() ? 0.3 : 1;
    sizes_.rebalance(moved);
  }

  Problem problem_;
  Context* context_;
  double tol_;
  Certifier certifier_;
  Estimate estimate_;
  double height_ = 0;
  double rise_ = kInfinity;  // Of the potentials, in the last round.

  Potentials covered_at_;
  double covered_margin_ = 0;
  double margin_ = 0;  // What is left of it.

  StepSizes sizes_{.boldness = 0.25, .reach = kLeastReach};
  bool held_back_ = false;
  double last_bound_ = -kInfinity;
  Index epochs_ = 0;
  double least_newton_error_ = kInfinity;
  int stalls_ = 0;
  Index next_newton_ = 0;
};

}  // namespace

Solution solve_penalised(const Problem& problem, Start start, double tol, bool use_newton,
                         Context& context) {
  context.monitor.enter_stage("splitting");
  return PenalisedSolver(problem, std::move(start), tol, context).solve(use_newton);
}

}  // namespace longgrain::ot
