#include "longgrain/ot/sharded.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "comm/ranks.hpp"
#include "ot/fixtures.hpp"

namespace longgrain::ot {
namespace {

using comm::Communicator;
using comm::message_of;
using comm::on_ranks;

template <class T = double>
struct Case {
  Case(Index height, Index width)
      : values(random_values<T>(height * width, 1, 5, 6)),
        cost(row_major(values.data(), height, width)),
        a(random_weights(height, 2)),
        b(random_weights(width, 3)) {}

  // Of very different sizes, and empty on the first of many ranks if there are few rows.
  [[nodiscard]] MatrixView<T> shard(const Communicator& world) const {
    const auto start = [&](Index rank) {
      return cost.rows * rank * rank / world.size() / world.size();
    };
    const Index first = start(world.rank());
    return row_major(values.data() + (first * cost.columns), start(world.rank() + 1) - first,
                     cost.columns);
  }

  Result solve_on(Communicator& world, const Options& options = {}) const {
    return solve_sharded(world, shard(world), a, b, options);
  }

  // Each value is within its proven gap of the optimum.
  void expect_as_alone(std::initializer_list<int> sizes, const Options& options) const {
    const Result alone = solve(cost, a, b, options);
    on_ranks(sizes, [&](Communicator& world) {
      const Result result = solve_on(world, options);
      EXPECT_EQ(result.summary.status, alone.summary.status);
      EXPECT_NEAR(result.value, alone.value, std::max(result.gap, alone.gap) + 1e-12);
      EXPECT_NEAR(result.cost, cost_of(result.plan), 1e-12);
      const std::vector<double> all = world.all_gather(result.value);
      EXPECT_EQ(all, std::vector(world.size(), result.value));
      if (options.reg.empty()) {
        EXPECT_GE(least_slack(result), -1e-14);
      }
    });
  }

  [[nodiscard]] double cost_of(const Plan& plan) const {
    double sum = 0;
    for (Index i = 0; i < plan.rows; ++i) {
      for (Index at = plan.row_start[i]; at < plan.row_start[i + 1]; ++at) {
        sum += plan.mass[at] * cost(i, plan.column[at]);
      }
    }
    return sum;
  }

  [[nodiscard]] double least_slack(const Result& result) const {
    double least = kInfinity;
    for (Index i = 0; i < cost.rows; ++i) {
      for (Index j = 0; j < cost.columns; ++j) {
        least = std::min(least, cost(i, j) - result.u[i] - result.v[j] - result.mass_price);
      }
    }
    return least;
  }

  std::vector<T> values;
  MatrixView<T> cost;
  std::vector<double> a;
  std::vector<double> b;
};

TEST(TransportOnThreads, TheOptimumIsTheSameOnOneToEightRanks) {
  Case(1, 1).expect_as_alone({1, 3}, {});
  Case(13, 40).expect_as_alone({1, 2, 3, 4, 5, 6, 7, 8}, {});
  Case<float>(400, 300).expect_as_alone({2, 8}, {});
}

TEST(TransportOnThreads, ACoarseLevelThatIsLargeStaysSharded) {
  Case(1200, 1100).expect_as_alone({3}, {});
}

TEST(TransportOnThreads, EveryMethodAndTermAgreesWithOneRank) {
  const Case problem(60, 50);
  const std::vector<double> prices = random_values(3000, 4);
  const double limit = 0.004;
  std::vector<std::int64_t> labels(60);
  for (Index i = 0; i < 60; ++i) labels[i] = i % 3;
  const Result earlier = solve(problem.cost);
  std::vector<Options> all(8);
  all[0].method = Method::kDrot;
  all[1].method = Method::kDrotDense;
  all[1].tol = 0.01;
  all[2].mass = 0.4;
  all[3].reg = {Quadratic{5}};
  all[4].reg = {GroupLasso{0.05, labels}};
  all[5].reg = {Capacity{row_major(&limit, 1, 1)}};
  all[6].reg = {WeightedL1{row_major(prices.data(), 60, 50)}};
  all[7].warm_start = &earlier;
  for (const Options& options : all) {
    SCOPED_TRACE(&options - all.data());
    problem.expect_as_alone({3, 8}, options);
  }
}

TEST(TransportOnThreads, ADenseStepSendsOnlyVectors) {
  const Case problem(200, 300);
  on_ranks({4}, [&](Communicator& world) {
    const auto bytes_for = [&](std::int64_t steps) {
      Options options{{.tol = 0, .max_iter = steps}, Method::kDrotDense};
      const comm::Traffic before = world.traffic();
      EXPECT_EQ(problem.solve_on(world, options).summary.iterations, steps);
      return (world.traffic() - before).bytes_received;
    };
    const std::int64_t few = bytes_for(32);
    // With the proofs that come between. A quarter of the matrix would be 120,000 bytes.
    EXPECT_LT((bytes_for(320) - few) / 288, 8 * 8 * (200 + 300));
  });
}

TEST(TransportOnThreads, AllRanksThrowTheSameErrors) {
  on_ranks({3}, [](Communicator& world) {
    Case problem(9, 4);
    const auto bad = [&](const Options& options) {
      return message_of<std::invalid_argument>([&] { problem.solve_on(world, options); });
    };
    Options entropic;
    entropic.reg = {Entropic{1}};
    EXPECT_EQ(bad(entropic), "reg is Entropic, but that cannot be solved over several ranks");
    problem.a[0] += 1;
    EXPECT_TRUE(bad({}).starts_with("a sums to 2"));
    problem.a[0] -= 1;
    problem.values[(8 * 4) + 1] = std::nan("");
    EXPECT_TRUE(bad({}).starts_with("rank 2 failed: cost[8, 1] is nan"));
    std::ranges::fill(std::span(problem.values).last(4), kInfinity);
    try {
      problem.solve_on(world);
      ADD_FAILURE() << "a row with no partner was accepted";
    } catch (const Infeasible& error) {
      EXPECT_EQ(error.rows(), Infeasible::Indices{8});
    }
    problem.cost.columns -= world.rank() / 2;
    EXPECT_TRUE(bad({}).starts_with("cost has 4 columns of float64 on rank 0 and 3"));
  });
}

TEST(TransportOnThreads, TheFirstRankCancelsAllAndTheyCanSolveAgain) {
  const Case problem(100, 100);
  on_ranks({3}, [&](Communicator& world) {
    Options options;
    options.cancelled = [] { return true; };
    EXPECT_THROW(problem.solve_on(world, options), Cancelled);
    EXPECT_EQ(problem.solve_on(world).summary.status, Status::kOptimal);
  });
}

}  // namespace
}  // namespace longgrain::ot
