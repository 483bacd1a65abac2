#include "ot/exact/path_driver.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "ot/plan/certifier.hpp"

namespace longgrain::ot {

std::optional<Units> quantum_for_paths(const Problem& problem) {
  constexpr Index kFewestNodes = 2000;
  constexpr Index kMostNodes = Index{1} << 23;  // So that 32 bits can number the edges.
  constexpr Index kQuantaPerNode = 4;
  const Index shorter = std::min(count_with_mass(problem.a), count_with_mass(problem.b));
  if (shorter < kFewestNodes || problem.rows() + problem.columns() > kMostNodes)
    return std::nullopt;
  const Units smallest = problem.masses->total_units / (kQuantaPerNode * shorter);
  Units quantum = 0;
  for (const Marginal* side : {&problem.masses->rows, &problem.masses->columns}) {
    for (const Units units : side->units) {
      if (units == 0 || units == quantum) continue;
      quantum = std::gcd(quantum, units);
      if (quantum < smallest) return std::nullopt;
    }
  }
  return quantum;
}

PathDriver::PathDriver(const Problem& problem, Units quantum, Estimate estimate, Context& context)
    : problem_(problem),
      quantum_(quantum),
      context_(&context),
      estimate_(std::move(estimate)),
      flow_(problem, quantum, estimate_.potentials, estimate_.cost_scale, estimate_.tie),
      audit_(problem, estimate_.cost_scale, context) {}

Round PathDriver::run_round() {
  constexpr int kMostRounds = 16;
  constexpr double kReach = 64;  // In units of the cost scale.
  flow_.load(estimate_.set);
  const bool in_time = flow_.run(context_->monitor);
  flow_.store(estimate_.set);
  estimate_.potentials = flow_.potentials();
  if (!in_time) return Round::kOutOfBudget;
  if (!flow_.is_promising() || ++rounds_ > kMostRounds) return Round::kBlocked;
  const bool all_placed = unplaced() == 0;
  if (audit_.add_violated_pairs(
          estimate_, {flow_.tolerance(), all_placed, kReach * estimate_.cost_scale, false})) {
    return Round::kUnfinished;
  }
  const bool proved =
      all_placed && is_fine_enough(flow_.tolerance(), mean_cost_size(problem_, shipments()));
  return proved ? Round::kOptimal : Round::kBlocked;
}

std::vector<Shipment> PathDriver::shipments() const {
  std::vector<Shipment> plan;
  for (const Arc& arc : estimate_.set.arcs()) {
    if (arc.flow == 0) continue;
    const auto quanta = static_cast<Units>(std::rint(arc.flow / problem_.share(quantum_)));
    plan.push_back({arc.row, arc.column, arc.cost, quanta * quantum_});
  }
  return plan;
}

}  // namespace longgrain::ot
