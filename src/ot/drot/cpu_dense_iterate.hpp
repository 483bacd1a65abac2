#pragma once

#include <vector>

#include "ot/drot/dense_duals.hpp"
#include "ot/drot/dense_iterate.hpp"
#include "ot/drot/dense_plan.hpp"
#include "ot/problem.hpp"

namespace longgrain::ot {

// Dense DROT with no regulariser. `Plan` is DensePlan, or does the same for a matrix elsewhere.
template <class T, class Plan = DensePlan<T>>
class CpuDenseIterate final : public DenseIterate {
 public:
  CpuDenseIterate(auto& cost, const Problem& problem, Context& context)
      : plan_(cost, context), duals_(problem) {}

  void start(const Potentials& potentials, const std::vector<Arc>& plan, double rho) override {
    duals_.start(potentials, plan);
    duals_.set_rho(rho);
    plan_.add(plan);
  }

  void advance(Index steps) override {
    for (Index step = 0; step < steps; ++step) {
      plan_.step(duals_.rho(), duals_.potentials().u, duals_.potentials().v);
      duals_.step(plan_.row_sums(), plan_.column_sums());
    }
  }

  void set_rho(double rho) override { duals_.set_rho(rho); }
  [[nodiscard]] Potentials potentials() const override { return duals_.potentials(); }
  [[nodiscard]] std::vector<Arc> support(Index most) const override { return plan_.support(most); }

 private:
  Plan plan_;
  DenseDuals<T> duals_;
};

}  // namespace longgrain::ot
