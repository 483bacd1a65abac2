// The methods. Each runs until the judge is satisfied or a limit is met, and has it examine the
// point at which it ends.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "sgd/linear/judge.hpp"
#include "sgd/linear/problem.hpp"
#include "sgd/linear/sweeper.hpp"

namespace longgrain::sgd {

struct Fitting {
  const Problem& problem;
  const LinearOptions& options;
  Context& context;
  Sweeper& sweeper;
  Judge& judge;
  Report& report;
};

// With Solver::kAuto these two also end if they prove slow. The dual method then leaves its
// multipliers, which say more of the hinge than the point does.
void solve_dual(const Fitting& fitting, std::span<const double> start, Vector& multipliers);
void solve_saga(const Fitting& fitting, std::span<const double> start);

// It goes on from the judge's point. With `polish` it does not stop before rounding error does.
void solve_newton(const Fitting& fitting, std::span<const double> multipliers, bool polish);

// It stops as `descend` does, and sets the report's status.
void solve_hogwild(const Fitting& fitting, std::span<const double> start);

// Tells from the judge's errors, against the epochs spent, whether Newton's method would be sooner.
class Pace {
 public:
  explicit Pace(const Fitting& fitting)
      : judge_(fitting.judge),
        may_give_up_(fitting.options.solver == Solver::kAuto),
        newton_passes_(fitting.problem.loss.smooth() ? 60 : 200) {}

  // After each examination.
  [[nodiscard]] bool too_slow(double epochs) {
    if (!may_give_up_ || epochs < std::max(1.4 * epochs_, kFirstVerdict)) return false;
    const double rate = std::log(error_ / judge_.error()) / (epochs - epochs_);
    const bool known = epochs_ > 0;
    epochs_ = epochs;
    error_ = judge_.error();
    if (!known) return error_ > 0.5 * judge_.objective();
    return epochs > 2 * newton_passes_ || std::log(error_ / judge_.goal()) > newton_passes_ * rate;
  }

  // The epochs by which the judge should look again, whatever a method expects.
  [[nodiscard]] static double next_look(double epochs) {
    return std::max(kFirstVerdict, 1.5 * epochs);
  }

 private:
  static constexpr double kFirstVerdict = 12;

  const Judge& judge_;
  bool may_give_up_;
  double newton_passes_;
  double epochs_ = 0;
  double error_ = 0;
};

}  // namespace longgrain::sgd
