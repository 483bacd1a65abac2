#include "sgd/descent.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/text.hpp"

namespace longgrain::sgd {
namespace {

constexpr double kDefaultTol = 1e-4;
constexpr Index kDefaultEpochs = 1000;
constexpr int kQuietEpochs = 3;  // One small change may be chance.
constexpr int kMostCuts = 40;

// Walks from the guess in factors of two, for as long as that helps.
double find_step(Descent& descent, Monitor& monitor) {
  constexpr int kMostDoublings = 40;
  const auto trial = [&](double step) {
    monitor.poll();
    const double objective = descent.try_step(step);
    return std::isfinite(objective) ? objective : std::numeric_limits<double>::infinity();
  };
  const double at_rest = trial(0);
  const double guess = descent.guess_step();
  double step = guess;
  double least = trial(step);
  const auto walk = [&](double factor) {
    int moves = 0;
    for (; moves < kMostDoublings && !monitor.out_of_time(); ++moves) {
      const double next = trial(step * factor);
      if (next >= least && least <= at_rest) break;
      least = next;
      step *= factor;
    }
    return moves;
  };
  if (least > at_rest || walk(2) == 0) walk(0.5);
  // From a kink every step is uphill at first, however short. Then the trials say nothing.
  return least < at_rest - (1e-9 * std::abs(at_rest)) ? step : guess;
}

// The user's step is given more rope, since the only remedy for it is an error.
bool has_diverged(double objective, double first, double least, const Options& options) {
  const double limit = options.step ? first + (9 * std::max(std::abs(first), std::abs(least)))
                                    : least + std::max(std::abs(least), 1e-3 * std::abs(first));
  return !std::isfinite(objective) || objective > limit;
}

std::string describe_divergence(Index epoch, double step, double before, double after,
                                const Options& options) {
  return concat("SGD diverged in epoch ", epoch, ": with a step of ", step, " the objective ",
                std::isfinite(after) ? concat("rose from ", before, " to ", after) : "overflowed",
                options.step ? "; give a smaller step, or none" : "");
}

}  // namespace

void check_options(const Options& options) {
  if (options.step && (!std::isfinite(*options.step) || *options.step <= 0)) {
    reject("step is ", *options.step, ", but must be finite and above 0");
  }
  if (std::isnan(options.decay) || options.decay <= 0 || options.decay > 1) {
    reject("decay is ", options.decay, ", but must be above 0 and at most 1");
  }
}

void descend(Descent& descent, const Options& options, Monitor& monitor, Report& report,
             std::optional<int> patience) {
  check_options(options);
  monitor.set_default_max_iter(kDefaultEpochs);
  const double first = descent.objective();
  if (!std::isfinite(first)) {
    reject("the objective is ", first, " at the start, but must be finite");
  }
  report.history.push_back({0, monitor.seconds(), first});
  descent.save();

  monitor.enter_stage("choosing the step");
  double step = options.step ? *options.step : find_step(descent, monitor);
  report.step = step;
  monitor.enter_stage("descending");
  double least = first;
  double latest = first;
  const int enough_quiet = patience.value_or(kQuietEpochs);
  int quiet = 0;
  int cuts = 0;
  while (quiet < enough_quiet && !monitor.exhausted()) {
    descent.run_epoch(monitor.iterations(), step);
    monitor.count(1);
    const double objective = descent.objective();
    if (has_diverged(objective, first, least, options)) {
      const bool hopeless = options.step || ++cuts > kMostCuts;
      // At a kink whose value is 0, every step is infinitely worse, however short.
      const bool at_kink = hopeless && !options.step && least == 0 && std::isfinite(objective);
      if (hopeless && !at_kink) {
        throw Diverged(describe_divergence(monitor.iterations(), step, latest, objective, options));
      }
      descent.restore();
      latest = least;
      step /= 4;
      quiet = at_kink ? enough_quiet : 0;
      continue;
    }
    report.history.push_back({monitor.iterations(), monitor.seconds(), objective});
    // An objective that falls to 0 never stops moving in relation to itself.
    const double size = std::max(std::abs(objective), 1e-9 * std::abs(first));
    const double change = patience ? least - objective : std::abs(objective - latest);
    const bool still = change <= options.tol.value_or(kDefaultTol) * size;
    const bool counts =
        still && !monitor.out_of_time() && !descent.may_be_at_saddle(monitor.iterations());
    quiet = counts ? quiet + 1 : 0;
    latest = objective;
    if (objective < least) {
      least = objective;
      descent.save();
    }
    step *= options.decay;
  }
  if (latest != least) descent.restore();
  report.objective = least;
  report.summary.status = quiet == enough_quiet ? Status::kConverged : monitor.limit_reached();
  report.summary.iterations = monitor.iterations();
}

}  // namespace longgrain::sgd
