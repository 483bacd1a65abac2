#include "ot/drot/sparse_iterate.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

#include "fixtures.hpp"
#include "ot/penalty/penalty.hpp"
#include "ot/potentials.hpp"

namespace longgrain::ot {
namespace {

constexpr double kWeight = 40;

TEST(SparseIterate, ThreadedStepsWithAProxReachThatProblemsOptimum) {
  RandomProblem<> data(90, 101, 2);
  WorkingSet set(90, 101);
  set.assign(data.all_arcs(), data.cost);
  Potentials potentials = zero_potentials(data.problem);
  const Penalty penalty({.quadratic = kWeight}, {90, 101}, 90, 1, false);
  data.problem.penalty = &penalty;
  SparseIterate<double> iterate(data.problem, set, potentials, {0.1, 0.25, 1e3}, data.context);
  for (int epoch = 0; epoch < 10; ++epoch) iterate.run_epoch(100);
  iterate.store(set, potentials);

  EXPECT_EQ(data.context.team.threads_used(), 2);
  std::vector<double> sent(90);
  std::vector<double> received(101);
  for (const Arc& arc : set.arcs()) {
    EXPECT_NEAR(arc.flow, std::max(0.0, -arc.reduced_cost(potentials)) / kWeight, 1e-9);
    sent[arc.row] += arc.flow;
    received[arc.column] += arc.flow;
  }
  for (Index i = 0; i < 90; ++i) EXPECT_NEAR(sent[i], data.problem.a[i], 1e-9);
  for (Index j = 0; j < 101; ++j) EXPECT_NEAR(received[j], data.problem.b[j], 1e-9);
}

TEST(SparseIterate, PotentialsStayWithinReachOnASetWithNoPlan) {
  RandomProblem<> data(20, 20);
  std::vector<Arc> diagonal(20);
  for (Node k = 0; k < 20; ++k) diagonal[k] = {k, k};
  WorkingSet set(20, 20);
  set.assign(diagonal, data.cost);
  Potentials potentials = zero_potentials(data.problem);
  SparseIterate<float> iterate(data.problem, set, potentials, {0.5, 0.25, 4}, data.context);
  EXPECT_TRUE(iterate.run_epoch(2000).held_back);
  iterate.store(set, potentials);
  EXPECT_EQ(std::ranges::max(potentials.u), 2);
}

}  // namespace
}  // namespace longgrain::ot
