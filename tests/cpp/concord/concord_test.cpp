#include <gtest/gtest.h>

#include <cmath>

#include "base/scramble.hpp"
#include "comm/ranks.hpp"
#include "concord/job.hpp"
#include "longgrain/concord/select.hpp"

namespace longgrain::concord {
namespace {

using comm::Communicator;
using comm::message_of;
using comm::on_ranks;

// Each variable leans on the one before. All but a share of the values are then set to 0.
struct Samples {
  Samples(Index samples, Index variables, double density = 1)
      : n(samples), p(variables), values(n * p), sparse{n, p} {
    for (Index row = 0; row < n; ++row) {
      double value = 0;
      for (std::int32_t column = 0; column < p; ++column) {
        value = (0.6 * value) + scrambled_fraction((row * p) + column) - 0.5;
        if (density < 1 && scrambled_fraction(~((row * p) + (column / 4))) > density) continue;
        values[(row * p) + column] = value;
        sparse.column.push_back(column);
        sparse.value.push_back(value);
      }
      sparse.row_start.push_back(static_cast<std::int32_t>(sparse.value.size()));
    }
  }

  [[nodiscard]] Data dense() const { return row_major(values.data(), n, p); }

  [[nodiscard]] std::vector<double> correlations() const {
    std::vector<double> z = values;
    for (Index j = 0; j < p; ++j) {
      double mean = 0;
      double squares = 0;
      for (Index row = 0; row < n; ++row) mean += z[(row * p) + j] / static_cast<double>(n);
      for (Index row = 0; row < n; ++row) squares += std::pow(z[(row * p) + j] -= mean, 2);
      for (Index row = 0; row < n; ++row) z[(row * p) + j] /= std::sqrt(squares);
    }
    std::vector<double> s(p * p);
    for (Index at = 0; at < n * p; ++at) {
      for (Index j = 0; j < p; ++j) s[(at % p * p) + j] += z[at] * z[(at / p * p) + j];
    }
    return s;
  }

  Index n;
  Index p;
  std::vector<double> values;
  Graph sparse;
};

double largest_subgradient(const Result& result, const std::vector<double>& s) {
  const Graph& graph = result.omega;
  const Index p = graph.rows;
  std::vector<double> w(p * p);
  std::vector<double> ws(p * p);
  for (Index i = 0; i < p; ++i) {
    for (Index at = graph.row_start[i]; at < graph.row_start[i + 1]; ++at) {
      w[(i * p) + graph.column[at]] = graph.value[at];
      for (Index j = 0; j < p; ++j)
        ws[(i * p) + j] += graph.value[at] * s[(graph.column[at] * p) + j];
    }
  }
  double largest = 0;
  for (Index i = 0; i < p; ++i) {
    for (Index j = 0; j < p; ++j) {
      const double value = w[(i * p) + j];
      const double g = (ws[(i * p) + j] + ws[(j * p) + i]) / 2;
      const double pull = i == j ? -1 / value : std::copysign(result.l1, value);
      largest = std::max(largest, value == 0 ? std::abs(g) - result.l1 : std::abs(g + pull));
    }
  }
  return largest;
}

void expect_same(const Result& found, const Result& expected) {
  EXPECT_EQ(found.summary.status, Status::kConverged);
  EXPECT_EQ(found.l1, expected.l1);
  ASSERT_EQ(found.omega.column, expected.omega.column);
  for (std::size_t at = 0; at < found.omega.value.size(); ++at) {
    ASSERT_NEAR(found.omega.value[at], expected.omega.value[at], 1e-10);
  }
}

void expect_optimal_on_any_ranks(const Data& data, const std::vector<double>& s, double l1,
                                 Form form, std::initializer_list<int> sizes) {
  const Result alone = solve(data, l1, {.form = form, .controls = {.threads = 2}});
  EXPECT_GT(alone.edges(), alone.omega.rows / 4);
  EXPECT_LT(largest_subgradient(alone, s), 2e-8);
  on_ranks(sizes, [&](Communicator& world) {
    expect_same(solve(data, l1, {.form = form, .communicator = &world}), alone);
  });
}

TEST(ConcordOnThreadsAndRanks, EachFormIsOptimalAndTheSameOnAnyRanks) {
  const Samples full(40, 50);
  const Samples thin(200, 70, 0.1);
  const std::vector<double> s = full.correlations();
  for (const Form form : {Form::kCov, Form::kObs}) {
    expect_optimal_on_any_ranks(full.dense(), s, 0.35, form, {1, 4, 8});
    expect_optimal_on_any_ranks(thin.sparse.view(), thin.correlations(), 0.35, form, {3});
  }
  expect_optimal_on_any_ranks(Covariance{row_major(s.data(), 50, 50)}, s, 0.35, Form::kAuto, {4});
}

TEST(ConcordOnThreadsAndRanks, SeveralTilesOnEachRank) {
  const Samples wide(24, 801);
  const std::vector<double> s = wide.correlations();
  for (const Form form : {Form::kCov, Form::kObs}) {
    expect_optimal_on_any_ranks(wide.dense(), s, 0.6, form, {2});
  }
}

TEST(ConcordOnRanks, MoreRanksThanVariables) {
  const Samples few(30, 3);
  for (const Form form : {Form::kCov, Form::kObs}) {
    expect_optimal_on_any_ranks(few.dense(), few.correlations(), 0, form, {4});
  }
}

TEST(ConcordOnRanks, EachCriterionChoosesAlike) {
  const Samples x(90, 10);
  for (const Criterion& criterion : std::vector<Criterion>{
           ExtendedBic{}, CrossValidation{consecutive_folds(90, 2), {0.5, 0.2}}, EdgeCount{9}}) {
    const Result alone = select(x.dense(), criterion).result;
    EXPECT_GE(alone.edges(), 9);  // The chain.
    on_ranks({2}, [&](Communicator& world) {
      expect_same(select(x.dense(), criterion, {.communicator = &world}).result, alone);
    });
  }
}

TEST(ConcordOnRanks, TheJobsWaitsHeedTheSolversCancellation) {
  on_ranks({2}, [](Communicator& world) {
    bool cancelled = false;
    const Options options{.controls = {.cancelled = [&] { return cancelled; }},
                          .communicator = &world};
    Job job(options);
    const std::function<bool()>& asked = job.communicator().options().cancelled;
    EXPECT_FALSE(asked());
    cancelled = true;
    EXPECT_TRUE(asked());
  });
}

TEST(ConcordOnRanks, AFaultOnOneRankIsThrownOnAll) {
  on_ranks({3}, [](Communicator& world) {
    Samples x(20, 6);
    const auto message = [&](double changed, double l2) {
      if (world.rank() == 2) x.values[7] = changed;
      const Options options{.l2 = world.rank() == 2 ? l2 : 0, .communicator = &world};
      return message_of<std::invalid_argument>([&] { (void)solve(x.dense(), 0.3, options); });
    };
    EXPECT_TRUE(message(NAN, 0).starts_with("rank 2 failed: X[1, 1] is missing"));
    EXPECT_TRUE(message(5, 0).starts_with("the data of rank 2 differ"));
    EXPECT_TRUE(message(5, 1).starts_with("the options of rank 2 differ"));
  });
}

// Rank 1 has none, and rank 0 has one.
Range shard_of(Index rows, const Communicator& world) {
  if (world.rank() < 2) return {world.rank(), 1};
  return Range{1, rows}.piece(world.rank() - 2, world.size() - 2);
}

MatrixView<double> shard_of(const std::vector<double>& values, Index columns,
                            const Communicator& world) {
  const Range rows = shard_of(std::ssize(values) / columns, world);
  return row_major(values.data() + (rows.begin * columns), rows.size(), columns);
}

Data sparse_shard(const Samples& x, const Communicator& world) {
  const Range rows = shard_of(x.n, world);
  GraphView view = x.sparse.view();
  view.rows = rows.size();
  view.row_start = view.row_start.subspan(rows.begin, rows.size() + 1);
  return view;
}

TEST(ConcordOnRanks, ShardsGiveTheAnswerOfTheWhole) {
  const Samples full(40, 30);
  const Samples thin(200, 30, 0.1);
  const std::vector<double> s = full.correlations();
  const CrossValidation folds{consecutive_folds(40, 2), {0.6, 0.4}};
  const Result of_full = solve(full.dense(), 0.35);
  const Result of_thin = solve(thin.sparse.view(), 0.35);
  const Selection chosen = select(full.dense(), folds);
  on_ranks({4}, [&](Communicator& world) {
    Options options{.communicator = &world, .sharded = true};
    const Data dense = shard_of(full.values, 30, world);
    expect_same(solve(Covariance{shard_of(s, 30, world)}, 0.35, options), of_full);
    for (const Form form : {Form::kCov, Form::kObs}) {
      options.form = form;
      expect_same(solve(dense, 0.35, options), of_full);
      expect_same(solve(sparse_shard(thin, world), 0.35, options), of_thin);
      EXPECT_NEAR(select(dense, folds, options).trials[1].value, chosen.trials[1].value, 1e-9);
    }
  });
}

// The shards are so unequal that they take from 0 to 2 batches.
TEST(ConcordOnRanks, TallDataAreAddedUpWhereTheyLie) {
  const Samples x(8400, 3);
  const Result whole = solve(x.dense(), 0.05);
  on_ranks({4}, [&](Communicator& world) {
    Options options{.controls = {.time_limit = 1e6}, .communicator = &world};
    expect_same(solve(x.dense(), 0.05, options), whole);
    options.sharded = true;
    expect_same(solve(shard_of(x.values, 3, world), 0.05, options), whole);
  });
}

TEST(ConcordOnRanks, AFaultAcrossShardsIsThrownOnAll) {
  std::vector<double> s = Samples(20, 9).correlations();
  s[(8 * 9) + 2] += 0.01;
  on_ranks({4}, [&](Communicator& world) {
    const auto message = [&](const Data& data) {
      const Options options{.communicator = &world, .sharded = true};
      return message_of<std::invalid_argument>([&] { (void)solve(data, 0.3, options); });
    };
    EXPECT_TRUE(message(Covariance{shard_of(s, 9, world)}).starts_with("rank 3 failed: X[2, 8]"));
    EXPECT_TRUE(message(Covariance{row_major(s.data(), 9, 9)}).starts_with("X is 36 x 9"));
    EXPECT_TRUE(message(row_major(s.data(), 0, 9)).starts_with("X is 0 x 9"));
    EXPECT_TRUE(message(row_major(s.data(), 5, 9 - world.rank())).starts_with("the columns of X"));
  });
}

// Under a time limit, S is made in waves.
TEST(ConcordOnRanks, TimeMayRunOutWhileTheCovarianceIsMade) {
  const Samples wide(12, 531);
  const Samples thin(200, 70, 0.1);
  const Result whole = solve(wide.dense(), 0.9);
  on_ranks({1, 2}, [&](Communicator& world) {
    Options options{.form = Form::kCov, .controls = {.time_limit = 1e6}, .communicator = &world};
    expect_same(solve(wide.dense(), 0.9, options), whole);
    options.controls.time_limit = 0;
    const Result kept = solve(wide.dense(), 0.9, options, whole.omega.view());
    EXPECT_EQ(kept.summary.status, Status::kTimeLimit);
    EXPECT_EQ(kept.summary.method, "ista-obs");
    EXPECT_NEAR(kept.objective, whole.objective, 1e-9);
    EXPECT_EQ(solve(thin.sparse.view(), 0.3, options).summary.method, "ista-obs");
  });
}

TEST(ConcordOnRanks, AllStopTogetherWhenTimeRunsOut) {
  const Samples x(20, 30);
  on_ranks({3}, [&](Communicator& world) {
    const Options options{.controls = {.tol = 0, .time_limit = 0.02}, .communicator = &world};
    const Summary summary = solve(x.dense(), 0.2, options).summary;
    EXPECT_EQ(summary.status, Status::kTimeLimit);
    EXPECT_EQ(world.all_gather(summary.iterations)[0], summary.iterations);
  });
}

}  // namespace
}  // namespace longgrain::concord
