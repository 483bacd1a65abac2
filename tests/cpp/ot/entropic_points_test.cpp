// The streamed kernel, reached on small problems by giving stored ones little or no memory.
#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <stdexcept>
#include <thread>
#include <vector>

#include "fixtures.hpp"
#include "longgrain/ot/points.hpp"
#include "ot/entropic/budget.hpp"
#include "ot/entropic/point_rows.hpp"
#include "ot/entropic/solve_entropic.hpp"
#include "ot/entropic/streamed_kernel.hpp"
#include "ot/entropic/task.hpp"
#include "ot/points/distance.hpp"

namespace longgrain::ot::entropic {
namespace {

using Values = std::vector<double>;

// Every tenth point repeats the one before, and every seventh has no weight.
struct Sample {
  Sample(Index count, Index dimensions, std::uint64_t seed)
      : coordinates(random_values(count * dimensions, seed, -1, 1)),
        weights(random_values(count, seed + 1, 0.1, 1)),
        points(row_major(coordinates.data(), count, dimensions)) {
    for (Index k = 9; k < count; k += 10)
      std::copy_n(&points(k - 1, 0), dimensions, &coordinates[k * dimensions]);
    for (Index k = 6; k < count; k += 7) weights[k] = 0;
    const double total = accurate_sum(weights);
    for (double& weight : weights) weight /= total;
  }

  Values coordinates;
  Values weights;
  MatrixView<double> points;
};

struct Clouds {
  Clouds(Index m, Index n, Index dimensions, Metric given = Metric::kSqEuclidean)
      : x(m, dimensions, 1), y(n, dimensions, 3), metric(given) {}

  [[nodiscard]] CloudPair read() const { return read_clouds(x.points, y.points, metric); }

  [[nodiscard]] Values matrix() const {
    const CloudPair pair = read();
    Values costs;
    for (Index i = 0; i < pair.x.size(); ++i) {
      for (Index j = 0; j < pair.y.size(); ++j)
        costs.push_back(distance(pair.norm, pair.x[i], pair.y[j].data()));
    }
    return costs;
  }

  [[nodiscard]] Result streamed(double eps, const Options& options) const {
    Context context(options);
    Result result = solve_entropic(read(), x.weights, y.weights, eps, options, context, 0);
    result.summary.iterations = context.monitor.iterations();
    return result;
  }

  [[nodiscard]] Values plan_of(const Result& result) const {
    return dense_plan(result.entropic_plan.value_or(EntropicPlan{}), x.points, y.points, metric);
  }

  Sample x;
  Sample y;
  Metric metric;
};

double one_norm_between(const Values& left, const Values& right) {
  double sum = 0;
  for (std::size_t at = 0; at < left.size(); ++at) sum += std::abs(left[at] - right.at(at));
  return sum;
}

void expect_as_matrix(const Clouds& clouds, double eps, Options options) {
  options.reg = {Entropic{eps}};
  const double tol = options.tol.value_or(1e-6);
  const Values entries = clouds.matrix();
  const auto cost = row_major(entries.data(), clouds.x.points.rows, clouds.y.points.rows);
  const Result expected = solve(cost, clouds.x.weights, clouds.y.weights, options);
  const Result found = clouds.streamed(eps, options);
  EXPECT_EQ(found.summary.status, Status::kConverged);
  EXPECT_NEAR(found.value, expected.value, std::max(found.gap, expected.gap) + 1e-13);
  EXPECT_LE(found.summary.iterations, (3 * expected.summary.iterations) + 10);
  const Values plan = dense_plan(expected.entropic_plan.value_or(EntropicPlan{}), cost);
  EXPECT_LT(one_norm_between(clouds.plan_of(found), plan), 100 * tol);
}

std::vector<Options> all_kinds() {
  std::vector<Options> kinds(4);
  kinds[1].mass = 0.7;
  kinds[2].unbalanced = {0.5, 2};
  kinds[3].unbalanced = {0.5, kInfinity};
  return kinds;
}

TEST(EntropicPoints, StreamsEveryMetricAndKindAsTheMatrixSolvesIt) {
  for (const Metric metric : {Metric::kSqEuclidean, Metric::kEuclidean, Metric::kCityblock,
                              Metric::kChebyshev, Metric::kCosine}) {
    for (const Index dimensions : {1, 3, 40}) {
      for (const Options& options : all_kinds()) {
        SCOPED_TRACE(testing::Message() << static_cast<int>(metric) << " in " << dimensions);
        for (const double eps : {0.02, 5.0})
          expect_as_matrix({67, 45, dimensions, metric}, eps, options);
      }
    }
  }
}

TEST(EntropicPoints, StreamsTightTolerancesAndTinyEpsInFloat64) {
  for (Options options : all_kinds()) {
    expect_as_matrix({30, 41, 2}, 1e-10, options);
    options.tol = 1e-11;
    expect_as_matrix({30, 41, 2}, 0.01, options);
  }
}

TEST(EntropicPoints, ThreadsSkipTilesAndAgreeWithTheMatrix) {
  Options options;
  options.threads = 3;
  expect_as_matrix({203, 1100, 2}, 3e-3, options);
  expect_as_matrix({203, 1100, 13}, 0.5, options);
}

TEST(EntropicPoints, StreamsResumeFromAWarmStartAndStopWithATrueGap) {
  const Clouds clouds(60, 70, 2);
  const Result solved = clouds.streamed(5e-3, {});
  Options options;
  options.max_iter = 3;
  const Result early = clouds.streamed(5e-3, options);
  EXPECT_EQ(early.summary.status, Status::kIterationLimit);
  EXPECT_GT(early.value, solved.value);
  EXPECT_LE(early.value - early.gap, solved.value);
  options.warm_start = &solved;
  EXPECT_EQ(clouds.streamed(5e-3, options).summary.status, Status::kConverged);
}

TEST(EntropicPoints, WithNoTimeASolveMakesThreePassesOrFiveIfAMarginalIsNotExact) {
  const CloudPair clouds = Clouds(600, 500, 2).read();
  for (Options options : all_kinds()) {
    options.time_limit = 0;
    Context context(options);
    CostRows cost = rows_of(clouds, context.isa);
    std::atomic<Index> entries = 0;
    cost.read = [&entries, read = cost.read](Range rows, Range columns, double* scratch) {
      entries += rows.size() * columns.size();
      return read(rows, columns, scratch);
    };
    Task task = read_task(Weights({}, cost.rows, {}, cost.columns), 1e-3, options);
    Potentials minima = finite_minima(cost, task.dual, context);
    const Result result = solve_task(std::move(task), cost, std::move(minima), options, context);
    EXPECT_EQ(result.summary.status, Status::kTimeLimit);
    EXPECT_EQ(entries / (cost.rows * cost.columns), options.mass || options.unbalanced ? 5 : 3);
  }
}

TEST(EntropicPoints, TheBudgetKeepsTimeForTheLastPasses) {
  const Controls controls;
  Context context(controls);
  const Values entry(1);
  RowPasses passes(rows_of(row_major(entry.data(), 1, 1)), context);
  passes.for_each_row(
      [](const auto&) { std::this_thread::sleep_for(std::chrono::milliseconds(1)); });
  constexpr double kLimit = 1e6;
  const double in_all = kLimit / passes.latest_seconds().value_or(0);
  Budget budget(passes, kLimit, 0.5 * in_all);
  budget.record_iteration(0.1 * kLimit);
  EXPECT_TRUE(budget.allows(2, 0.2 * in_all));
  EXPECT_FALSE(budget.is_short_of_time());
  EXPECT_FALSE(budget.allows(4, 0.2 * in_all));
  EXPECT_EQ(budget.limit_reached(), Status::kTimeLimit);
}

TEST(EntropicPoints, ThePlanIsReadFromThePointsThatWereSolved) {
  Clouds clouds(20, 30, 2);
  Options options;
  options.reg = {Entropic{0.1}};
  const Result result =
      solve_points(clouds.x.points, clouds.y.points, {}, {}, clouds.metric, options);
  const EntropicPlan form = result.entropic_plan.value_or(EntropicPlan{});
  const Values plan = clouds.plan_of(result);
  const Values mapped =
      barycentric_map(form, clouds.x.points, clouds.y.points, clouds.metric, clouds.y.points);
  double expected = 0;
  for (Index j = 0; j < 30; ++j)
    expected += 20 * plan[plan.size() - 30 + j] * clouds.y.points(j, 1);
  EXPECT_NEAR(mapped.back(), expected, 1e-13);
  EXPECT_THROW((void)dense_plan(form, clouds.x.points, clouds.y.points, Metric::kEuclidean),
               std::invalid_argument);
  clouds.y.coordinates[7] *= -1;
  EXPECT_THROW((void)clouds.plan_of(result), std::invalid_argument);
}

// Whether the kernel is streamed at zero potentials. It must have K unit = 1 in any form.
bool is_streamed(const CloudPair& clouds, double eps, double kernel_bytes) {
  const Controls controls;
  Context context(controls);
  CostRows cost = rows_of(clouds, context.isa);
  cost.kernel_bytes = kernel_bytes;
  RowPasses passes(cost, context);
  Dual dual{Side(Values(cost.rows, 1)), Side(Values(cost.columns, 1)), eps};
  KernelStore store(passes);
  GibbsKernel& kernel = store.absorb(dual, dual.columns.share, 1e-6);
  Values products(cost.rows);
  Values sums(cost.columns);
  kernel.sweep(
      dual.columns.share,
      [&](Range rows, double* found) { std::copy_n(found, rows.size(), &products[rows.begin]); },
      sums);
  kernel.for_each_row([&](Index, std::span<const Node>, std::span<const double> entries) {
    products.push_back(accurate_sum(entries) * dual.columns.share[0]);
    return true;
  });
  EXPECT_EQ(std::ssize(products), 2 * cost.rows);
  for (const double product : products) EXPECT_NEAR(product, 1, 2e-7);
  return dynamic_cast<StreamedKernel*>(&kernel) != nullptr;
}

TEST(EntropicPoints, AKernelIsStoredOnlyWithinItsBudget) {
  const CloudPair clouds = Clouds(100, 300, 2).read();
  EXPECT_FALSE(is_streamed(clouds, 1, 4 * 100 * 300));
  EXPECT_TRUE(is_streamed(clouds, 1, 3 * 100 * 300));
  EXPECT_FALSE(is_streamed(clouds, 1e-4, 3 * 100 * 300));
  EXPECT_TRUE(is_streamed(clouds, 1e-4, 0));
}

// The rows at the origin are as near to all the columns, which lie on a circle.
TEST(EntropicPoints, CrowdedRowsThatTheSampleMissesCannotBreakTheBudget) {
  constexpr Index kCount = 320;
  CloudPair clouds{{2, {}}, {2, {}}, Norm::kSquared};
  for (Index k = 0; k < kCount; ++k) {
    const double angle = 0.01 * static_cast<double>(k);
    clouds.y.coordinates.insert(clouds.y.coordinates.end(), {std::cos(angle), std::sin(angle)});
  }
  clouds.x.coordinates.resize(2 * kCount);
  const Controls controls;
  Context context(controls);
  const RowPasses passes(rows_of(clouds, context.isa), context);
  for (Index sample = 0; sample < 16; ++sample)
    clouds.x.coordinates[2 * passes.sampled_row(sample, 16)] = 1;
  EXPECT_TRUE(is_streamed(clouds, 1e-7, kCount * kCount));
}

}  // namespace
}  // namespace longgrain::ot::entropic
