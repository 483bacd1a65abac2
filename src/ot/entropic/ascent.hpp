#pragma once

#include <cstdint>

#include "ot/entropic/scaling.hpp"

namespace longgrain::ot::entropic {

enum class Outcome : std::uint8_t {
  kReached,
  kStalled,  // Rounding hides any further gain.
  kFar,      // The potentials have moved by many times eps, and have not arrived.
  kOutOfBudget,
};

// Maximises the dual at one eps: by Sinkhorn's steps while they gain quickly, and then by damped
// Newton steps between them. Every step that is kept raises the dual.
class Ascent {
 public:
  explicit Ascent(RowPasses& passes) : passes_(&passes), store_(passes) {}

  // Aims at a marginal error of `accuracy`, and absorbs the scalings at most `patience` times.
  Outcome run(Dual& dual, double accuracy, int patience);

  // The entries that the latest kernel holds for each row and column.
  [[nodiscard]] double entries_per_node() const { return entries_per_node_; }

 private:
  [[nodiscard]] Monitor& monitor() const { return passes_->context().monitor; }
  Outcome climb(const ScalingProblem& problem, Evaluation& point, double accuracy);
  void newton_step(const ScalingProblem& problem, Evaluation& point, double accuracy);

  RowPasses* passes_;
  KernelStore store_;
  double entries_per_node_ = kInfinity;
  double damping_ = 0.1;  // Relative to the residual.
  bool factorises_ = false;
  bool columns_strayed_ = true;
};

}  // namespace longgrain::ot::entropic
