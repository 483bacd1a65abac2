// Asks a model of a training step about machines like the given one, to learn what limits it.
#pragma once

#include <functional>

#include "longgrain/plan/training.hpp"

namespace longgrain::plan {

// Seconds, with no stragglers.
using StepOn = std::function<double(const machine::Profile&)>;

class Diagnosis {
 public:
  // `profile` must outlive this.
  Diagnosis(const machine::Profile& profile, double slack);

  [[nodiscard]] double bandwidth() const { return bandwidth_; }

  // The figures of a steady step, in which a worker is busy for `compute_seconds`.
  [[nodiscard]] TrainingChoice examine(const StepOn& step_on, double compute_seconds) const;

  // The same choice, given how long its step is found to take when the ranks are followed.
  [[nodiscard]] TrainingChoice observed(TrainingChoice steady, double step_seconds,
                                        bool has_stragglers) const;

 private:
  [[nodiscard]] machine::Profile with_links_slowed(double factor) const;
  [[nodiscard]] Bottleneck most_felt(const StepOn& step_on) const;
  [[nodiscard]] std::optional<double> hiding_bandwidth(const StepOn& step_on,
                                                       const TrainingChoice& steady) const;

  const machine::Profile* profile_;
  double slack_;
  bool one_node_;
  double bandwidth_;
};

}  // namespace longgrain::plan
