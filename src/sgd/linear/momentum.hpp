// Carries the dual method on along its latest epoch's move, as Nesterov's method does. Where an
// epoch gains little, the error lies in a few slow directions, and this is what shortens their
// decay.
#pragma once

#include <optional>
#include <span>

#include "sgd/linear/problem.hpp"

namespace longgrain::sgd {

class Momentum {
 public:
  Momentum(const Problem& problem, Context& context) : problem_(problem), context_(context) {}

  // After each epoch, with the samples that it stepped on and the ratio of its gap to the last.
  // `combined` is linear in the multipliers, so it moves with them.
  void push(std::span<double> multipliers, std::span<double> combined,
            std::optional<std::span<const Index>> only, double fall);

  [[nodiscard]] bool is_strong() const { return epochs_ >= 6; }

  // When the samples or `combined` have changed otherwise.
  void stop() { epochs_ = 0; }

 private:
  // Moves a sample's multipliers, and leaves in `lost` what their bounds have cut from the move.
  bool push_sample(Index sample, double share, double* u, double* lost);

  const Problem& problem_;
  Context& context_;
  Vector earlier_multipliers_;
  Vector earlier_combined_;
  Index epochs_ = 0;
};

}  // namespace longgrain::sgd
