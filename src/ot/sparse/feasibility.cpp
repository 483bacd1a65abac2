#include "ot/sparse/feasibility.hpp"

#include "ot/plan/max_flow.hpp"
#include "ot/report.hpp"

namespace longgrain::ot {

std::vector<Shipment> find_feasible_plan(const SparseCost& cost, const Masses& masses,
                                         Framing framing, Context& context) {
  constexpr Index kMostPairsPerNode = 32;
  constexpr double kBytesPerPair = 48;
  const auto rows = static_cast<Node>(cost.rows());
  const auto columns = static_cast<Node>(cost.columns());
  if (cost.size() > kMostPairsPerNode * (rows + columns)) return {};
  const Index pairs = cost.size() + (masses.bordered ? rows + columns : 0);
  require_memory(kBytesPerPair * static_cast<double>(pairs), "a flow over the sparse cost's pairs",
                 "allow fewer pairs");

  context.monitor.enter_stage("feasibility");
  MaxFlow flow(masses, pairs);
  const auto allow = [&](Node i, Node j) {
    flow.add({.row = i, .column = j, .units = masses.total_units}, masses.total_units);
  };
  for (Node i = 0; i < rows; ++i) {
    context.monitor.poll();
    cost.for_row(i, [&](Node j, double entry) {
      if (entry < kLargestCost) allow(i, j);
    });
  }
  if (masses.bordered) {
    for (Node i = 0; i < rows; ++i) allow(i, columns);
    for (Node j = 0; j < columns; ++j) allow(rows, j);
  }
  flow.run(context.monitor);
  if (flow.unplaced() <= masses.rounding_units) return flow.shipments();
  throw report_blocked(Problem(cost, masses), flow.blocked(), framing);
}

}  // namespace longgrain::ot
