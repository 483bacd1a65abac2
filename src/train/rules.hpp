// From an optimizer's rule to a pass of the fused kernel.
#pragma once

#include <type_traits>

#include "base/index.hpp"
#include "longgrain/train/fused.hpp"
#include "train/kernels/kernels.hpp"

namespace longgrain::train {

// Throws std::invalid_argument, naming the setting.
void check_rule(const Rule& rule);

// Sets `update` and `coefficients` for update number `step`, along the gradient times `unscale`.
template <class T>
void set_rule(Pass<T>& pass, const Rule& rule, Index step, double unscale);

template <class T>
auto kernel_for(Isa isa) {
  if constexpr (std::is_same_v<T, float>) {
    return kernels_for(isa).pass_float;
  } else {
    return kernels_for(isa).pass_double;
  }
}

}  // namespace longgrain::train
