#include "ot/exact/network_simplex.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <utility>
#include <vector>

#include "fixtures.hpp"
#include "ot/exact/crash_basis.hpp"
#include "ot/potentials.hpp"

namespace longgrain::ot {
namespace {

// From a basis that follows meaningless flows, so that it takes many pivots of every kind.
NetworkSimplex poorly_started(const RandomProblem<>& data) {
  std::vector<Arc> flows = data.all_arcs();
  for (std::size_t at = 0; at < flows.size(); ++at) flows[at].flow = scrambled_fraction(at) - 0.9;
  const Estimate estimate(data.problem, {zero_potentials(data.problem), 1, flows});
  return {static_cast<Node>(data.problem.rows()), crash_basis(data.masses, estimate)};
}

class SimplexShapes : public testing::TestWithParam<std::pair<Index, Index>> {};

TEST_P(SimplexShapes, ReachTheOptimumWithAndWithoutTies) {
  for (const bool ties : {false, true}) {
    const auto [rows, columns] = GetParam();
    RandomProblem<> data(rows, columns);
    if (ties) {
      for (double& cost : data.matrix) cost = std::floor(4 * cost) / 4;
      data.masses = make_masses({}, rows, {}, columns, kEpsilon);
      data.problem = Problem(data.cost, data.masses);
    }
    const Potentials centre = zero_potentials(data.problem);
    NetworkSimplex simplex = poorly_started(data);
    simplex.load(data.all_arcs(), centre, 4);
    ASSERT_TRUE(simplex.run(data.context.monitor));

    const Potentials potentials = simplex.potentials(centre);
    for (const Arc& arc : data.all_arcs()) ASSERT_GE(arc.reduced_cost(potentials), -1e-11);
    std::vector<Units> sent(rows);
    std::vector<Units> received(columns);
    for (const auto& [row, column, cost, units] : simplex.shipments()) {
      EXPECT_EQ(cost, data.cost.matrix()(row, column));
      EXPECT_NEAR(cost, potentials.u[row] + potentials.v[column], 1e-13);
      sent[row] += units;
      received[column] += units;
    }
    EXPECT_EQ(sent, data.masses.rows.units);
    EXPECT_EQ(received, data.masses.columns.units);
  }
}

INSTANTIATE_TEST_SUITE_P(NetworkSimplex, SimplexShapes,
                         testing::Values(std::pair{1, 1}, std::pair{1, 9}, std::pair{2, 3},
                                         std::pair{80, 80}, std::pair{50, 130}, std::pair{12, 400},
                                         std::pair{400, 12}));

TEST(NetworkSimplex, LeavesMassUnplacedRatherThanPassItsRadius) {
  RandomProblem<> data(30, 30);
  const Potentials centre = zero_potentials(data.problem);
  NetworkSimplex simplex = poorly_started(data);
  simplex.load(data.all_arcs(), centre, 1.0 / 64);
  ASSERT_TRUE(simplex.run(data.context.monitor));
  EXPECT_GT(simplex.unplaced(), 0);
  EXPECT_LT(simplex.unplaced(), data.masses.total_units);
  const Potentials potentials = simplex.potentials(centre);
  EXPECT_NEAR(std::ranges::max(potentials.u), 1.0 / 64, 1e-12);
  EXPECT_NEAR(std::ranges::max(potentials.v), 1.0 / 64, 1e-12);
}

}  // namespace
}  // namespace longgrain::ot
