#pragma once

#include <span>
#include <vector>

#include "base/index.hpp"
#include "base/resources.hpp"
#include "base/text.hpp"
#include "longgrain/train/fused.hpp"

namespace longgrain::train {

// The optimizer's state for one flat array. Each part is allocated when a rule first needs it.
template <class T>
class FlatOptimizer {
 public:
  explicit FlatOptimizer(std::span<T> parameters) : parameters_(parameters) {}

  // The whole array's slice for the next step. A rule or gradient that is refused changes nothing.
  Slice<T> begin_step(std::span<const T> gradient, const Rule& rule) {
    const Slice<T> mixed{.size = std::ssize(parameters_), .parameter = parameters_.data()};
    if (std::holds_alternative<MixOnly>(rule)) return mixed;
    if (gradient.size() != parameters_.size()) {
      reject("gradient has ", gradient.size(), " entries, but there are ", parameters_.size(),
             " parameters");
    }
    fused_step(std::span<const Slice<T>>(), rule);  // With no slices, it only checks the rule.
    const Adam* adam = std::get_if<Adam>(&rule);
    const Index window = adam ? adam->window : 0;
    if (updates_ > 0 && window != window_) {
      reject("rule must keep the kind and the window that it had in the first step");
    }

    Slice<T> slice = mixed;
    slice.gradient = gradient.data();
    const bool has_momentum = adam == nullptr && std::get<Sgd>(rule).momentum != 0;
    if (has_momentum && first_.empty()) updates_ = 0;  // Its buffer starts as this gradient.
    if (adam || has_momentum) slice.first = allocated(first_);
    if (adam) slice.second = allocated(second_);
    if (window > 1) slice.window_mean = allocated(window_mean_);
    window_ = window;
    slice.step = ++updates_;
    return slice;
  }

 private:
  T* allocated(std::vector<T>& state) {
    if (state.empty()) {
      require_memory(static_cast<double>(parameters_.size_bytes()), "the optimizer's state",
                     "use a rule with less state, or a smaller model");
      state.resize(parameters_.size());
    }
    return state.data();
  }

  std::span<T> parameters_;
  std::vector<T> first_;
  std::vector<T> second_;
  std::vector<T> window_mean_;
  Index window_ = 0;  // 0 for SGD.
  Index updates_ = 0;
};

template <class T>
Slice<T> part_of(Slice<T> whole, Range part) {
  const auto from = [&](auto* array) { return array ? array + part.begin : nullptr; };
  return {part.size(),       part.begin,         from(whole.parameter),   from(whole.gradient),
          from(whole.first), from(whole.second), from(whole.window_mean), whole.step};
}

}  // namespace longgrain::train
