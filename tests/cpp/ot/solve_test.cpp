// The public interface. The Python tests go wider; these take each path under the sanitizers.
#include "longgrain/ot/solve.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <future>
#include <numeric>
#include <vector>

#include "fixtures.hpp"
#include "longgrain/ot/batch.hpp"

namespace longgrain::ot {
namespace {

Options with(Method method, Controls controls = {}) { return {std::move(controls), method}; }

template <class T>
void expect_certified(const Result& result, MatrixView<T> cost, std::vector<double> a,
                      std::vector<double> b) {
  const double bound = std::inner_product(a.begin(), a.end(), result.u.begin(), 0.0) +
                       std::inner_product(b.begin(), b.end(), result.v.begin(), 0.0);
  double value = 0;
  double violation = 0;
  for (Index i = 0; i < cost.rows; ++i) {
    for (Index at = result.plan.row_start[i]; at < result.plan.row_start[i + 1]; ++at) {
      value += result.plan.mass[at] * cost(i, result.plan.column[at]);
      a[i] -= result.plan.mass[at];
      b[result.plan.column[at]] -= result.plan.mass[at];
    }
    for (Index j = 0; j < cost.columns; ++j) {
      violation = std::max(violation, result.u[i] + result.v[j] - cost(i, j));
    }
  }
  for (const double left : a) ASSERT_NEAR(left, 0, 1e-14);
  for (const double left : b) ASSERT_NEAR(left, 0, 1e-14);
  EXPECT_LE(violation, 1e-14);
  EXPECT_NEAR(result.value, value, 1e-13);
  EXPECT_NEAR(result.gap, value - bound, 1e-13);
}

TEST(Solve, EqualsTheBestOfAllPermutations) {
  for (int seed = 0; seed < 50; ++seed) {
    const std::vector<double> cost = random_values(36, seed, -1, 1);
    std::vector<int> order{0, 1, 2, 3, 4, 5};
    double best = kInfinity;
    for (bool more = true; more; more = std::ranges::next_permutation(order).found) {
      double sum = 0;
      for (int i = 0; i < 6; ++i) sum += cost[(i * 6) + order[i]];
      best = std::min(best, sum / 6);
    }
    EXPECT_NEAR(solve(row_major(cost.data(), 6, 6)).value, best, 1e-15);
  }
}

class Methods : public testing::TestWithParam<Method> {};

TEST_P(Methods, CertifyEveryLayoutWithForbiddenPairsAndEmptyNodes) {
  std::vector<float> cost = random_values<float>(Index{2} * 70 * 50, 1);
  for (std::size_t at = 0; at < cost.size(); at += 3) cost[at] = at % 2 == 0 ? INFINITY : 1e32F;
  std::vector<double> a = random_weights(70, 2);
  std::vector<double> b = random_weights(50, 3);
  a[1] += std::exchange(a[0], 0);
  b[8] += std::exchange(b[9], 0);
  for (const MatrixView<float> view :
       {row_major(cost.data(), 70, 50), column_major(cost.data(), 70, 50),
        MatrixView<float>{&cost.back(), 70, 50, -100, -2}}) {
    const Result result = solve(view, a, b, with(GetParam()));
    EXPECT_EQ(result.summary.status,
              GetParam() == Method::kAuto ? Status::kOptimal : Status::kConverged);
    EXPECT_LE(result.gap, (GetParam() == Method::kAuto ? 1e-12 : 1e-4) * result.value);
    expect_certified(result, view, a, b);

    Options warm = with(GetParam());
    warm.warm_start = &result;
    expect_certified(solve(view, a, b, warm), view, a, b);
    expect_certified(solve(view, a, b, with(GetParam(), {.max_iter = 2})), view, a, b);
  }
}

TEST_P(Methods, CertifyOnThreads) {
  const std::vector<double> cost = random_values(Index{640} * 700, 4);
  const auto view = row_major(cost.data(), 640, 700);
  const std::vector<double> a = random_weights(640, 5);
  const std::vector<double> b = random_weights(700, 6);
  const Index limit = GetParam() == Method::kDrotDense ? 40 : 10000;
  const Result result = solve(view, a, b, with(GetParam(), {.threads = 3, .max_iter = limit}));
  EXPECT_EQ(result.summary.threads, 3);
  expect_certified(result, view, a, b);
}

TEST_P(Methods, NameTheRowsThatBlockEveryPlan) {
  std::vector<double> cost(Index{40} * 40, 1);
  std::fill(&cost[41], &cost[80], kInfinity);
  std::fill(&cost[121], &cost[160], kInfinity);
  Infeasible::Indices rows;
  try {
    std::ignore = solve(row_major(cost.data(), 40, 40), {}, {}, with(GetParam()));
  } catch (const Infeasible& error) {
    rows = error.rows();
  }
  EXPECT_EQ(rows, (Infeasible::Indices{1, 3}));
}

TEST_P(Methods, SurviveExtremeScales) {
  for (const double scale : {0.0, 1e-310, 1e-200, 1e200, -1e280}) {
    const std::vector<double> cost = random_values(Index{40} * 45, 7, 0, scale);
    const Result result =
        solve(row_major(cost.data(), 40, 45), {}, {}, with(GetParam(), {.max_iter = 2000}));
    EXPECT_LE(std::abs(result.value), std::abs(scale));
    EXPECT_LE(result.gap, std::max(std::abs(scale), 1e-290));  // The finest that is resolved.
  }
}

TEST_P(Methods, CanBeCancelled) {
  const std::vector<double> cost = random_values(400, 8);
  const Options options = with(GetParam(), {.cancelled = [] { return true; }});
  EXPECT_THROW(std::ignore = solve(row_major(cost.data(), 20, 20), {}, {}, options), Cancelled);
}

INSTANTIATE_TEST_SUITE_P(Solve, Methods,
                         testing::Values(Method::kAuto, Method::kDrot, Method::kDrotDense));

TEST(Solve, RunsFromSeveralThreadsAtOnce) {
  const std::vector<double> cost = random_values(Index{400} * 400, 9);
  const auto run = [&] {
    return solve(row_major(cost.data(), 400, 400), {}, {}, with(Method::kAuto, {.threads = 2})).u;
  };
  std::future<std::vector<double>> other = std::async(std::launch::async, run);
  EXPECT_EQ(run(), other.get());
}

TEST(Batch, ThreadsShareProblemsAndReportTheFirstError) {
  std::vector<double> costs = random_values(Index{70} * 70, 10);
  std::vector<BatchItem<double>> items(40);
  for (int k = 0; k < 40; ++k) items[k].cost = row_major(costs.data(), 30 + k, 30 + k + (k % 2));
  const Options options = with(Method::kAuto, {.threads = 4});
  const std::vector<Result> results = solve_batch(items, options);
  for (int k = 0; k < 40; ++k) EXPECT_EQ(results[k].v, solve(items[k].cost).v);

  costs[Index{50} * 50] = NAN;
  std::string message;
  try {
    std::ignore = solve_batch(items, options);
  } catch (const std::invalid_argument& error) {
    message = error.what();
  }
  EXPECT_TRUE(message.starts_with("problem 21: cost[48, 4] is nan")) << message;
  const Options cancelled = with(Method::kAuto, {.threads = 4, .cancelled = [] { return true; }});
  EXPECT_THROW(std::ignore = solve_batch(std::span(items).first(20), cancelled), Cancelled);
}

TEST(Solve, RefusesImpossibleSizesBeforeReadingTheMatrix) {
  const double entry = 0;
  EXPECT_THROW(std::ignore = solve(MatrixView<double>{&entry, 0, 3}), std::invalid_argument);
  EXPECT_THROW(std::ignore = solve(MatrixView<double>{&entry, kMaxNodes, 1}),
               std::invalid_argument);
  EXPECT_THROW(std::ignore = solve(MatrixView<double>{&entry, 500'000, 500'000, 0, 0}),
               OutOfMemory);
}

TEST(BarycentricMap, AveragesTargetsAndMarksEmptyRows) {
  const Plan plan{2, 2, {0, 2, 2}, {0, 1}, {1, 3}};
  const std::vector<double> targets{0, 10, 4, 30};
  const std::vector<double> mapped = barycentric_map(plan, row_major(targets.data(), 2, 2));
  EXPECT_EQ(mapped[0], 3);
  EXPECT_EQ(mapped[1], 25);
  EXPECT_TRUE(std::isnan(mapped[2]));
}

TEST(BarycentricMap, RefusesAnAnswerThatCannotFit) {
  const Plan plan{2, 1, {0, 1, 2}, {0, 0}, {1, 1}};
  const double repeated = 1;
  EXPECT_THROW((void)barycentric_map(plan, {&repeated, 1, Index{1} << 50, 0, 0}), OutOfMemory);
}

}  // namespace
}  // namespace longgrain::ot
