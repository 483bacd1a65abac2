// Newton's method with conjugate gradients, on the smoothed objective. Stochastic methods crawl
// where the penalty is weak or the features differ in scale, and this hardly notices either.
#include <algorithm>
#include <cmath>
#include <vector>

#include "base/resources.hpp"
#include "sgd/linear/methods.hpp"
#include "sgd/linear/smoothed.hpp"

namespace longgrain::sgd {
namespace {

class Newton {
 public:
  Newton(const Fitting& fitting, std::span<const double> multipliers)
      : fitting_(fitting),
        problem_(fitting.problem),
        context_(fitting.context),
        outputs_(problem_.outputs()),
        size_(problem_.point_size()),
        smoothed_(problem_, multipliers, context_),
        point_(size_),
        direction_(size_),
        residual_(size_),
        search_(size_),
        product_(size_),
        diagonal_(size_),
        own_curvature_(size_),
        scores_(problem_.samples() * outputs_),
        score_changes_(scores_.size()),
        multipliers_(scores_.size()) {
    copy(context_, fitting.judge.point(), point_);
  }

  void solve(bool polish) {
    constexpr double kPolished = 1e-13;
    const int patience = smoothed_.has_kinks() ? 200 : 20;
    Judge& judge = fitting_.judge;
    int steps_at_centre = 0;
    int fruitless = 0;
    while (!context_.monitor.exhausted() && fruitless < patience) {
      const double fall = step(steps_at_centre == 0);
      context_.monitor.count(1);
      ++steps_at_centre;
      // Rockafellar's rule: the inner problem need only be solved in relation to the outer step.
      if (smoothed_.has_kinks() && steps_at_centre < 50 &&
          fall > 0.1 * smoothed_.pending_rise(point_, multipliers_)) {
        continue;
      }
      const double before = polish ? judge.residual() : judge.error();
      const double objective = judge.objective();
      examine();
      const bool fruitful = (polish ? judge.residual() : judge.error()) < 0.9 * before ||
                            judge.objective() < (1 - 1e-12) * objective;
      fruitless = fruitful ? 0 : fruitless + steps_at_centre;
      if (judge.satisfied() &&
          (!polish || judge.residual() <= kPolished || fruitless > patience / 4))
        return;
      if (smoothed_.has_kinks()) {
        smoothed_.recentre(point_, multipliers_, steps_at_centre <= 4 ? 4 : 1.5);
      }
      steps_at_centre = 0;
    }
    if (steps_at_centre > 0) examine();
  }

 private:
  // Returns about how much the smoothed objective fell.
  double step(bool newly_centred) {
    linearise(newly_centred);
    const double descent = find_direction();
    fitting_.sweeper.find_scores(direction_, score_changes_);
    const double length = descent > 0 ? search_line(descent) : 0;
    // Damping as Levenberg and Marquardt's keeps the step finite where the objective is flat.
    if (length < 0.25) damping_ = std::min(4 * damping_, 1.0);
    if (length > 0.75) damping_ = std::max(damping_ / 8, 1e-16);
    if (length > 0) {
      for_each_index(context_, size_, 1, [&](Index at) { point_[at] += length * direction_[at]; });
    }
    return descent * std::max(length, 1.0) / 2;
  }

  // Leaves minus the gradient in `residual_`.
  void linearise(bool newly_centred) {
    fitting_.sweeper.run({.point = point_, .sum = residual_, .visit = [&](Index at, double* z) {
                            std::copy_n(z, outputs_, &scores_[at * outputs_]);
                            smoothed_.multipliers(at, z, &multipliers_[at * outputs_]);
                            for (Index k = 0; k < outputs_; ++k) {
                              z[k] = problem_.weight(at) * multipliers_[(at * outputs_) + k];
                            }
                          }});
    curved_.clear();
    for (Index at = 0; at < problem_.samples(); ++at) {
      const bool flat = outputs_ == 1 && smoothed_.curvature(at, &multipliers_[at], 0) == 0;
      if (!flat && problem_.weight(at) > 0) curved_.push_back(at);
    }
    const auto curvatures = [&](Index at, double* z) {
      for (Index k = 0; k < outputs_; ++k) {
        z[k] = problem_.weight(at) * smoothed_.curvature(at, &multipliers_[at * outputs_], k);
      }
    };
    fitting_.sweeper.run({.sum = diagonal_, .visit = curvatures, .only = curved_, .squared = true});
    if (newly_centred) smoothed_.rescale(diagonal_);
    if (!std::exchange(started_, true)) smoothed_.centre_weights(point_, residual_);
    for_each_index(context_, size_, 4, [&](Index at) {
      residual_[at] -= smoothed_.penalty_slope(at, point_[at]);
      own_curvature_[at] =
          smoothed_.penalty_curvature(at, point_[at]) + (damping_ * smoothed_.scale(at));
      diagonal_[at] += own_curvature_[at];
    });
  }

  // Conjugate gradients, preconditioned by the diagonal. Returns minus the slope along the
  // direction.
  double find_direction() {
    const Index most_steps = std::min<Index>(20 + (4 * size_), 2000);
    double size = sum_over(context_, size_, 2, [&](Index at) {
      direction_[at] = 0;
      search_[at] = residual_[at] / diagonal_[at];
      return residual_[at] * search_[at];
    });
    const double first_size = size;
    double descent = 0;
    for (Index steps = 1; size > 0 && steps <= most_steps && !context_.monitor.out_of_time();
         ++steps) {
      const double length = size / multiply_search();
      if (!std::isfinite(length) || length <= 0) break;
      const double gain = length * size;
      descent += gain;
      const double next_size = sum_over(context_, size_, 2, [&](Index at) {
        direction_[at] += length * search_[at];
        residual_[at] -= length * product_[at];
        return residual_[at] * residual_[at] / diagonal_[at];
      });
      // The residual alone can be small long before the slow directions have had their share.
      if (next_size < 1e-2 * first_size && static_cast<double>(steps) * gain < 0.1 * descent) break;
      const double carry = next_size / std::exchange(size, next_size);
      for_each_index(context_, size_, 2, [&](Index at) {
        search_[at] = (residual_[at] / diagonal_[at]) + (carry * search_[at]);
      });
    }
    return descent;
  }

  // Leaves the Hessian times `search_` in `product_`, and returns the curvature along it.
  double multiply_search() {
    const auto apply = [&](Index at, double* z) {
      smoothed_.apply_hessian(at, &multipliers_[at * outputs_], z);
      for (Index k = 0; k < outputs_; ++k) z[k] *= problem_.weight(at);
    };
    fitting_.sweeper.run({.point = search_, .sum = product_, .visit = apply, .only = curved_});
    return sum_over(context_, size_, 1, [&](Index at) {
      product_[at] += own_curvature_[at] * search_[at];
      return product_[at] * search_[at];
    });
  }

  // The slope at a length along the direction, with no pass over X. It leaves the multipliers
  // there.
  double slope_at(double length) {
    const double samples = sum_over(context_, problem_.samples(), 15 * outputs_, [&](Index at) {
      double* u = &multipliers_[at * outputs_];
      const double* change = &score_changes_[at * outputs_];
      for (Index k = 0; k < outputs_; ++k)
        u[k] = scores_[(at * outputs_) + k] + (length * change[k]);
      smoothed_.multipliers(at, u, u);
      double fall = 0;
      for (Index k = 0; k < outputs_; ++k) fall += u[k] * change[k];
      return -problem_.weight(at) * fall;
    });
    return samples + sum_over(context_, size_, 3, [&](Index at) {
             return direction_[at] *
                    smoothed_.penalty_slope(at, point_[at] + (length * direction_[at]));
           });
  }

  // Slopes stay meaningful where differences of the objective are lost in rounding.
  double search_line(double descent) {
    double low = 0;
    double low_slope = -descent;
    double high = 0;
    double high_slope = 0;
    double length = 1;
    for (int trial = 0; trial < 60; ++trial) {
      const double slope = slope_at(length);
      if (slope <= 1e-3 * descent && slope >= -0.1 * descent) return length;
      if (slope < 0) {
        if (length >= 16) return length;
        low = length;
        low_slope = slope;
      } else {
        high = length;
        high_slope = slope;
      }
      // Between kinks the slope is flat, and misleads the secant. So every other trial ignores it.
      const double secant = ((-0.02 * descent) - low_slope) / (high_slope - low_slope);
      const double blind = low == 0 ? 0.1 : 0.5;
      const double share =
          trial % 2 == 0 && std::isfinite(secant) ? std::clamp(secant, 0.1, 0.9) : blind;
      length = high == 0 ? 2 * length : low + (share * (high - low));
    }
    slope_at(low);
    return low;
  }

  void examine() {
    for_each_index(context_, size_, 2, [&](Index at) {
      search_[at] = smoothed_.in_kink(at, point_[at]) ? 0 : point_[at];
    });
    fitting_.judge.examine(search_, multipliers_);
  }

  const Fitting& fitting_;
  const Problem& problem_;
  Context& context_;
  Index outputs_;
  Index size_;
  Smoothed smoothed_;
  Vector point_;
  Vector direction_;
  Vector residual_;
  Vector search_;
  Vector product_;
  Vector diagonal_;
  Vector own_curvature_;  // The diagonal's share that is not the samples'.
  Vector scores_;
  Vector score_changes_;
  Vector multipliers_;
  std::vector<Index> curved_;  // The samples that the Hessian is made of.
  double damping_ = 1e-4;
  bool started_ = false;
};

}  // namespace

void solve_newton(const Fitting& fitting, std::span<const double> multipliers, bool polish) {
  const Problem& problem = fitting.problem;
  fitting.context.monitor.enter_stage("Newton's method");
  const Index numbers =
      (9 * problem.point_size()) + (problem.samples() * (2 + (3 * problem.outputs())));
  require_memory(8.0 * static_cast<double>(numbers), "finishing by Newton's method",
                 "choose the solver 'dual' or 'saga'");
  Newton(fitting, multipliers).solve(polish);
}

}  // namespace longgrain::sgd
