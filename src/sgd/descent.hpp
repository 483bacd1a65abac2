// The outer loop of every plain SGD: the choice of step, its decay, divergence and stopping.
#pragma once

#include <optional>

#include "base/index.hpp"
#include "base/monitor.hpp"
#include "longgrain/sgd/engine.hpp"

namespace longgrain::sgd {

// A point that SGD moves, with room for one saved copy.
class Descent {
 public:
  Descent() = default;
  Descent(const Descent&) = delete;
  Descent& operator=(const Descent&) = delete;
  virtual ~Descent() = default;

  // A step for each term, in an order that depends on `epoch`. It may stop early if time runs out.
  virtual void run_epoch(Index epoch, double step) = 0;
  [[nodiscard]] virtual double objective() = 0;
  virtual void save() = 0;
  virtual void restore() = 0;

  // Whether the point may still be leaving a saddle, so that a quiet epoch shows nothing.
  virtual bool may_be_at_saddle(Index /*epochs*/) { return false; }

  // The search for a step starts at the guess. A trial takes steps on a fixed sample of the terms,
  // returns the objective of a fixed sample, and leaves the point as it was saved. With no trial
  // of its own, all steps tie and the guess stands.
  [[nodiscard]] virtual double guess_step() = 0;
  [[nodiscard]] virtual double try_step(double /*step*/) { return 0; }
};

// Runs epochs until the objective has stopped moving by `tol` of itself, or a limit is met, and
// leaves the point at the least objective seen. A step of its own choice is cut when it diverges;
// one that the user gave throws Diverged. Fills in the report's status, iterations, objective, step
// and history.
//
// A held-out error may rise for good. So with `patience`, it stops instead after that many epochs
// in a row that do not lower the least objective by `tol` of itself.
void descend(Descent& descent, const Options& options, Monitor& monitor, Report& report,
             std::optional<int> patience = std::nullopt);

// Throws std::invalid_argument for a step or decay that is out of range.
void check_options(const Options& options);

}  // namespace longgrain::sgd
