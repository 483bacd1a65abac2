#include "longgrain/ot/sharded.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <thread>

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
    return {cost.data + (first * cost.row_stride), start(world.rank() + 1) - first, cost.columns,
            cost.row_stride, cost.column_stride};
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
  const Case problem(1200, 1100);
  Options options;
  problem.expect_as_alone({3}, options);
  options.mass = 0.8;
  problem.expect_as_alone({3}, options);
}

TEST(TransportOnThreads, ForbiddenPairsEmptyNodesAndFortranOrderAgreeWithOneRank) {
  Case problem(130, 90);
  problem.cost = column_major(problem.values.data(), 130, 90);
  for (Index at = 0; at < std::ssize(problem.values); at += 7) problem.values[at] = kInfinity;
  for (std::vector<double>* weights : {&problem.a, &problem.b}) {
    for (Index at = 1; at < std::ssize(*weights); at += 5) {
      (*weights)[at - 1] += std::exchange((*weights)[at], 0);
    }
  }
  std::vector<Options> all(4);
  all[1].mass = all[3].mass = 0.7;
  all[2].reg = all[3].reg = {Quadratic{50}};
  for (const Options& options : all) {
    SCOPED_TRACE(&options - all.data());
    problem.expect_as_alone({4}, options);
  }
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

TEST(TransportOnThreads, AnyErrorOfACallbackReachesAllRanks) {
  const Case problem(20, 20);
  on_ranks({3}, [&](Communicator& world) {
    struct Foreign {};
    Options options;
    options.progress = [](const Progress&) { throw Foreign(); };  // NOLINT(*-exception-baseclass)
    const auto solve_it = [&] { problem.solve_on(world, options); };
    if (world.rank() == 0) {
      EXPECT_THROW(solve_it(), Foreign);
    } else {
      EXPECT_EQ(message_of<std::runtime_error>(solve_it),
                "rank 0 failed: an exception of an unknown type");
    }
    EXPECT_EQ(problem.solve_on(world).summary.status, Status::kOptimal);
  });
}

// h = 0, with a prox that takes its time.
struct Dawdler final : ColumnRegulariser {
  [[nodiscard]] double value(Entries /*entries*/, std::span<const double> /*x*/) const override {
    return 0;
  }
  void prox(Entries entries, std::span<double> /*x*/, double /*step*/) const override {
    if (entries.column == 0) std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
  [[nodiscard]] double conjugate(Entries /*entries*/, std::span<const double> z) const override {
    return std::ranges::count(z, 0) == std::ssize(z) ? 0 : kInfinity;
  }
};

// The steps are one epoch of three seconds, in which the first rank has no order to give.
TEST(TransportOnThreads, TheOthersOutwaitTheirTimeoutWhileTheFirstRankWorksAlone) {
  const Case problem(12, 10);
  on_ranks({3}, [&](Communicator& world) {
    const Dawdler dawdler;
    Options options{{.tol = 0, .max_iter = 30}};
    options.reg = {&dawdler};
    Communicator impatient = world.split(0);
    if (world.rank() > 0) impatient.set_options({.timeout = 2});
    const Summary summary = problem.solve_on(impatient, options).summary;
    EXPECT_EQ(summary.iterations, 30);
    EXPECT_GE(summary.seconds, 3);
  });
}

}  // namespace
}  // namespace longgrain::ot
