#include "ot/exact/path_flow.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "fixtures.hpp"
#include "longgrain/ot/solve.hpp"
#include "ot/potentials.hpp"

namespace longgrain::ot {
namespace {

TEST(RadixHeap, GivesKeysInRisingOrder) {
  RadixHeap<int> heap;
  std::vector<std::int64_t> pushed{0};
  std::vector<std::int64_t> popped;
  heap.push({0, 0});
  while (!heap.empty()) {
    popped.push_back(heap.pop().key);
    for (int more = 0; more < 2 && pushed.size() < 2000; ++more) {
      pushed.push_back(popped.back() +
                       scrambled_below(pushed.size(), Index{1} << (pushed.size() % 50)));
      heap.push({pushed.back(), 0});
    }
  }
  std::ranges::sort(pushed);
  EXPECT_EQ(popped, pushed);
}

TEST(PathFlow, ReachesTheOptimumWithAndWithoutTies) {
  for (const bool ties : {false, true}) {
    RandomProblem<> data(60, 90);
    for (double& cost : data.matrix) cost = ties ? std::floor(40 * cost) / 40 : cost;
    data.masses = make_masses({}, 60, {}, 90, kEpsilon);
    data.problem = Problem(data.cost, data.masses);
    WorkingSet set(60, 90);
    set.assign(data.all_arcs(), data.cost);
    PathFlow flow(data.problem, data.masses.total_units / 180, zero_potentials(data.problem), 0.1);
    flow.load(set);
    ASSERT_TRUE(flow.run(data.context.monitor));
    ASSERT_EQ(flow.unplaced(), 0);
    flow.store(set);

    const Potentials potentials = flow.potentials();
    double value = 0;
    for (const Arc& arc : set.arcs()) {
      ASSERT_GE(arc.reduced_cost(potentials), -flow.tolerance());
      value += arc.flow * arc.cost;
    }
    EXPECT_NEAR(value, lower_bound(data.problem, potentials), 1e-12);
    EXPECT_NEAR(value, solve(data.cost.matrix()).value, 1e-12);
  }
}

TEST(PathFlow, GivesUpOnCostsBeyondItsTicks) {
  RandomProblem<> data(8, 8);
  data.masses = make_masses({}, 8, {}, 8, kEpsilon);
  data.problem = Problem(data.cost, data.masses);
  WorkingSet set(8, 8);
  set.assign(data.all_arcs(), data.cost);
  PathFlow flow(data.problem, data.masses.total_units / 8, zero_potentials(data.problem), 1e-12);
  flow.load(set);
  EXPECT_FALSE(flow.is_promising());
}

}  // namespace
}  // namespace longgrain::ot
