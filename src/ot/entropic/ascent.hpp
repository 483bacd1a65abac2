#pragma once

#include <cstdint>
#include <functional>
#include <utility>

#include "ot/entropic/newton_system.hpp"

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
  using Preview = std::function<void(Dual)>;

  // `preview` gets the point that has been reached, whenever the budget wants a gap for show.
  Ascent(RowPasses& passes, Budget& budget, Preview preview)
      : passes_(&passes), budget_(&budget), preview_(std::move(preview)), store_(passes) {}

  // Whether the budget has room to form a kernel and to take a step with it.
  [[nodiscard]] bool can_start(const Dual& dual) const;

  // Aims at a marginal error of `accuracy`, and gives up when `patience` absorptions in a row have
  // not halved the error.
  Outcome run(Dual& dual, double accuracy, int patience);

  [[nodiscard]] double entries_per_node() const { return store_.entries_per_node(); }

 private:
  [[nodiscard]] bool must_settle_columns(const Dual& dual) const {
    return columns_strayed_ || !dual.has_plain_columns();
  }
  [[nodiscard]] Evaluation evaluate(const ScalingProblem& problem, Scalings at) const;
  Outcome climb(const ScalingProblem& problem, Evaluation& point, double accuracy);
  void newton_step(const ScalingProblem& problem, Evaluation& point, double accuracy);

  RowPasses* passes_;
  Budget* budget_;
  Preview preview_;
  KernelStore store_;

  Index edges_per_node_ = 0;  // In the sample that is factorised. 0 while the diagonal will do.
  bool columns_strayed_ = false;
};

}  // namespace longgrain::ot::entropic
