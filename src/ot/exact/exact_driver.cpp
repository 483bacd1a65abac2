#include "ot/exact/exact_driver.hpp"

#include <optional>
#include <utility>

namespace longgrain::ot {

ExactDriver::ExactDriver(const Problem& problem, Estimate estimate, Aim aim, Context& context)
    : problem_(problem), aim_(aim), context_(&context) {
  const std::optional<Units> quantum = quantum_for_paths(problem);
  if (!quantum || aim == Aim::kSharpen) {
    start_simplex(std::move(estimate));
    return;
  }
  if (aim != Aim::kStart) context.monitor.enter_stage("shortest paths");
  paths_ = std::make_unique<PathDriver>(problem, *quantum, std::move(estimate), context);
}

void ExactDriver::start_simplex(Estimate estimate) {
  paths_.reset();
  if (aim_ != Aim::kStart) context_->monitor.enter_stage("simplex");
  simplex_ = std::make_unique<SimplexDriver>(problem_, std::move(estimate), *context_);
  if (aim_ == Aim::kStart) simplex_->avoid_huge_costs();
  if (aim_ == Aim::kSharpen) simplex_->rely_on_set_holding_a_plan();
}

Round ExactDriver::run_round() {
  if (simplex_) return simplex_->run_round();
  const Round round = paths_->run_round();
  if (round != Round::kBlocked) return round;
  start_simplex(std::move(*paths_).release());
  return Round::kUnfinished;
}

}  // namespace longgrain::ot
