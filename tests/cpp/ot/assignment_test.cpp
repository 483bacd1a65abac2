#include "ot/exact/assignment.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <vector>

#include "fixtures.hpp"
#include "longgrain/ot/infeasible.hpp"
#include "longgrain/ot/solve.hpp"
#include "ot/exact/auction.hpp"
#include "ot/exact/coarse_to_fine.hpp"
#include "ot/exact/near_columns.hpp"
#include "ot/exact/near_paths.hpp"
#include "ot/exact/solve_exact.hpp"
#include "ot/plan/certifier.hpp"
#include "ot/potentials.hpp"

namespace longgrain::ot {
namespace {

// From a row, a column and a random number in [0, 1).
using Entry = std::function<double(Index, Index, double)>;

struct Square : RandomProblem<> {
  Square(Index size, const Entry& entry, int threads = 1) : RandomProblem(size, size, threads) {
    for (Index at = 0; at < size * size; ++at) matrix[at] = entry(at / size, at % size, matrix[at]);
    masses = make_masses({}, size, {}, size, kEpsilon);
    problem = Problem(cost, masses);
  }

  // By the general solver.
  double optimum() {
    return mean_cost_size(
        problem, solve_exact(problem, coarse_start(problem, context, 0), {}, context).plan);
  }
};

double uniform(Index /*row*/, Index /*column*/, double random) { return random; }
double tied(Index /*row*/, Index /*column*/, double random) { return 1 + std::floor(5 * random); }

double between_clouds(Index row, Index column, double /*random*/) {
  const auto at = [](Index number) { return scrambled_fraction(number); };
  return std::pow(at(4 * row) - (3 * at((4 * column) + 1)) - 2, 2) +
         std::pow(at((4 * row) + 2) - std::pow(at((4 * column) + 3), 2), 2);
}

double masked(Index row, Index column, double random) {
  return ((row * 7) + column) % 10 == 0 ? random : kInfinity;
}

double banded(Index row, Index column, double random) {
  return std::abs(row - column) < 20 ? random : 1e32;
}

TEST(NearColumns, ListsEveryColumnUnderTheFloorAsPotentialsFall) {
  for (const auto entry : {uniform, tied, masked}) {
    Square data(300, entry);
    Potentials potentials = minima_potentials(data.problem, data.context);
    NearColumns near(data.cost, potentials, 0.01, 10, data.context);
    std::vector<double>& v = potentials.v;
    for (int round = 0; round < 6; ++round) {
      for (Node row = 0; row < 300; ++row) {
        const auto [columns, costs] = near.list(row);
        ASSERT_FALSE(columns.empty());
        for (Node column = 0; column < 300; ++column) {
          const auto place = std::ranges::find(columns, column);
          const double cost = data.cost.matrix()(row, column);
          ASSERT_TRUE(place == columns.end() ? cost - v[column] >= near.floor(row)
                                             : costs[place - columns.begin()] == cost);
        }
      }
      for (Index column = round; column < 300; column += 3) v[column] -= 0.02 * round;
      for (Node row = round % 2; row < 300; row += 2) near.renew(row, v);
    }
  }
}

TEST(NearPaths, AloneReachTheOptimumFarBeyondTheirLists) {
  for (const auto entry : {uniform, tied, between_clouds}) {
    Square data(120, entry);
    const Potentials minima = minima_potentials(data.problem, data.context);
    NearColumns near(data.cost, minima, 1e-3, 4, data.context);
    PartialMatching matching = PartialMatching::empty(minima.v);
    NearPaths paths(matching, near);
    for (Node row = 0; row < 120; ++row) ASSERT_TRUE(paths.augment(row, 1e3));
    double total = 0;
    for (Node row = 0; row < 120; ++row) {
      EXPECT_EQ(matching.row_of[matching.column_of[row]], row);
      total += data.cost.matrix()(row, matching.column_of[row]);
    }
    EXPECT_NEAR(total / 120, data.optimum(), 1e-12);
  }
}

TEST(Auction, AgreesWithTheGeneralSolverOnOneThreadAndTwo) {
  for (const auto entry : {uniform, tied, between_clouds, masked}) {
    for (const int threads : {1, 2}) {
      Square data(600, entry, threads);
      const std::optional<Solution> found =
          try_assignment(data.cost, data.problem, {}, data.context);
      const std::vector<Shipment> plan = found ? found->plan : std::vector<Shipment>();
      ASSERT_EQ(plan.size(), 600U);
      EXPECT_NEAR(mean_cost_size(data.problem, plan), data.optimum(), 1e-12);
    }
  }
}

TEST(Auction, StopsAtAToleranceWithATrueGap) {
  Square data(600, between_clouds);
  Options options;
  options.tol = 1e-2;
  const Result result = solve(data.cost.matrix(), {}, {}, options);
  EXPECT_EQ(result.summary.status, Status::kConverged);
  EXPECT_EQ(result.summary.iterations, 600);
  EXPECT_GT(result.value, data.optimum());
  EXPECT_LE(result.value - result.gap, data.optimum());
  EXPECT_LE(result.gap, 1e-2 * result.value);
}

TEST(Auction, GivesUpAPoorStart) {
  Square data(600, between_clouds);
  EXPECT_FALSE(match_by_auction(data.problem, minima_potentials(data.problem, data.context),
                                AuctionStart::kMinima, data.context));
}

TEST(Auction, LeavesHugeCostsOutOfThePlan) {
  Square data(600, banded);
  EXPECT_NEAR(solve(data.cost.matrix()).value, data.optimum(), 1e-12);
}

TEST(Auction, LeavesAProblemWithNoMatchingToBeRefused) {
  // The first 301 rows have 300 columns.
  const Square data(600, [](Index row, Index column, double random) {
    return row > 300 || column < 300 ? random : kInfinity;
  });
  EXPECT_THROW((void)solve(data.cost.matrix()), Infeasible);
}

}  // namespace
}  // namespace longgrain::ot
