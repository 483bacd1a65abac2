// Plain SGD on the scheduler, for any steps that have a size.
#pragma once

#include <span>
#include <string_view>

#include "base/context.hpp"
#include "sgd/sharing.hpp"
#include "sgd/steps.hpp"

namespace longgrain::sgd {

// A typical Workload::gain. The first epoch's is higher, and the later ones' are lower.
constexpr double kPlainSgdGain = 0.2;

class GradientSteps : public Steps {
 public:
  [[nodiscard]] virtual double value(Index term, int part, const OwnView& view) = 0;
  [[nodiscard]] virtual double guess_step() = 0;

  // Steps of several threads may add up to a point that no single step would have reached.
  virtual void mend_after_epoch(std::span<double> /*values*/) {}

  double step_size = 0;
};

// Minimises the sum of the terms' values. It fills in all of the report but the conflicts and what
// `close_summary` does.
void run_plain_sgd(GradientSteps& steps, Workload workload, std::span<double> values,
                   const Options& options, Context& context, Report& report);

}  // namespace longgrain::sgd
