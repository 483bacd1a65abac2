#pragma once

#include <optional>

#include "ot/drot/estimate.hpp"
#include "ot/plan/certifier.hpp"

namespace longgrain::ot {

// Gives the progress reports a proved gap while a method that needs none runs. It costs nothing
// unless someone watches a long solve.
class GapWatch {
 public:
  GapWatch(const Problem& problem, Context& context) : problem_(problem), context_(&context) {}

  // Both arguments are functions, called only then: for feasible potentials, and for flows.
  template <class Bound, class Flows>
  void show(const Estimate& estimate, const Bound& bound, const Flows& flows) {
    if (!context_->monitor.wants_gap()) return;
    if (!certifier_) certifier_.emplace(problem_, 0, *context_);
    certifier_->offer_bound(bound());
    certifier_->preview(flows(), estimate.potentials, estimate.cost_scale);
  }

 private:
  Problem problem_;
  Context* context_;
  std::optional<Certifier> certifier_;
};

}  // namespace longgrain::ot
