// The primal methods keep all that a step needs of a feature in one block, and so in one cache
// line: its weights first, and last a number that the steps only read.
#pragma once

#include <algorithm>
#include <span>

#include "base/resources.hpp"
#include "sgd/linear/problem.hpp"

namespace longgrain::sgd {

class Blocks {
 public:
  // The last number is 1 / (the rows that hold the feature): each row's share of its penalty.
  Blocks(const Problem& problem, Index width, std::span<const double> point, Context& context)
      : problem_(problem), context_(context), width_(width) {
    const Index size = (problem.features() + 1) * width;
    require_memory(16.0 * static_cast<double>(size), "the solver's copy of the model",
                   "use fewer features");
    numbers_ = Vector(size);
    for_each([&](Index feature, double* block) {
      std::copy_n(&point[feature * problem.outputs()], problem.outputs(), block);
      block[width - 1] = 1 / std::max(problem.touches(feature), 1.0);
    });
  }

  [[nodiscard]] std::span<double> numbers() { return numbers_; }

  template <class Visit>
  void for_each(const Visit& visit) {
    for_each_index(context_, problem_.features() + 1, width_,
                   [&](Index feature) { visit(feature, &numbers_[feature * width_]); });
  }

  // No step reaches a feature that no row holds, whose best weight is 0.
  void clear_unused() {
    for_each([&](Index feature, double* block) {
      if (problem_.touches(feature) == 0) std::fill_n(block, problem_.outputs(), 0);
    });
  }

  void read_point(std::span<double> point) {
    for_each([&](Index feature, const double* block) {
      std::copy_n(block, problem_.outputs(), &point[feature * problem_.outputs()]);
    });
  }

 private:
  const Problem& problem_;
  Context& context_;
  Index width_;
  Vector numbers_;
};

// The point that minimises step * penalty + half its squared distance from w.
inline double proximal(double w, Penalty penalty, double step) {
  return soft_threshold(w, step * penalty.l1) / (1 + (step * penalty.l2));
}

}  // namespace longgrain::sgd
