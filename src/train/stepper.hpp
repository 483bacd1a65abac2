#pragma once

#include <optional>
#include <span>

#include "base/context.hpp"
#include "longgrain/train/fused.hpp"

namespace longgrain::train {

// fused_step for one bucket after another, on the same threads. Starting them anew takes about a
// quarter as long as a small bucket. Keep it for one step only: threads do not survive a fork.
class Stepper {
 public:
  explicit Stepper(std::optional<int> threads) : controls_{threads}, context_(controls_) {}

  template <class T>
  double step(std::span<const Slice<T>> slices, const Rule& rule, const Mix<T>& mix,
              double gradient_scale = 1);

 private:
  Controls controls_;
  Context context_;
};

}  // namespace longgrain::train
