#include "longgrain/sgd/linear.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/scramble.hpp"

namespace longgrain::sgd {
namespace {

constexpr std::array kLosses{Loss::kLogistic, Loss::kHinge, Loss::kSquaredHinge, Loss::kSquared,
                             Loss::kMultinomial};

struct Data {
  SparseMatrix<double, std::int32_t> x;
  std::vector<double> scores;  // Of a planted model, with noise.

  // A row has one entry in each of `per_row` bands of columns.
  Data(Index rows, Index columns, Index per_row) : x{rows, columns} {
    const Index band = columns / per_row;
    for (Index row = 0; row < rows; ++row) {
      double score = scrambled_fraction(~row) - 0.4;
      for (Index k = 0; k < per_row; ++k) {
        const Index key = 2 * ((row * per_row) + k);
        x.column.push_back(static_cast<std::int32_t>((k * band) + scrambled_below(key, band)));
        x.value.push_back((scrambled_fraction(key + 1) - 0.3) / std::sqrt(per_row));
        score += x.value.back() * ((x.column.back() % 3) - 1) * 2;
      }
      x.row_start.push_back(static_cast<std::int32_t>(x.column.size()));
      scores.push_back(score);
    }
  }

  [[nodiscard]] std::vector<double> labels(Loss loss) const {
    std::vector<double> y = scores;
    for (double& label : y) {
      if (loss == Loss::kMultinomial) {
        label = std::clamp(std::round(2 * label), -1.0, 1.0) + 1;
      } else if (loss != Loss::kSquared) {
        label = label > 0 ? 1 : -1;
      }
    }
    return y;
  }
};

double plain_loss(Loss loss, std::span<const double> z, double y) {
  if (loss == Loss::kLogistic) return std::log(1 + std::exp(-y * z[0]));
  if (loss == Loss::kSquared) return (z[0] - y) * (z[0] - y) / 2;
  if (loss == Loss::kMultinomial) {
    return std::log(std::exp(z[0]) + std::exp(z[1]) + std::exp(z[2])) - z[static_cast<Index>(y)];
  }
  return std::pow(std::max(1 - (y * z[0]), 0.0), loss == Loss::kHinge ? 1 : 2);
}

double plain_objective(const Data& data, const LinearOptions& options, const LinearModel& model) {
  const std::vector<double> y = data.labels(options.loss);
  const auto outputs = std::ssize(model.intercepts);
  double sum = 0;
  for (Index row = 0; row < data.x.rows; ++row) {
    std::vector<double> z = model.intercepts;
    for (Index at = data.x.row_start[row]; at < data.x.row_start[row + 1]; ++at) {
      for (Index k = 0; k < outputs; ++k) {
        z[k] += data.x.value[at] * model.weights[(data.x.column[at] * outputs) + k];
      }
    }
    sum += plain_loss(options.loss, z, y[row]);
  }
  for (const double w : model.weights) sum += (options.l2 * w * w / 2) + (options.l1 * std::abs(w));
  return sum;
}

LinearOptions options_for(Loss loss, Solver solver = Solver::kAuto) {
  LinearOptions options;
  options.loss = loss;
  options.classes = 3;
  options.solver = solver;
  return options;
}

TEST(Linear, AHingeWithNoL2IsNewtonsEvenIfItTakesNoStep) {
  const Data data(50, 10, 2);
  LinearOptions options = options_for(Loss::kHinge, Solver::kAuto);
  options.l2 = 0;
  options.max_iter = 0;
  EXPECT_EQ(fit(data.x.view(), data.labels(Loss::kHinge), options).summary.method, "newton");
}

TEST(Linear, NoSmallChangeImprovesTheAnswer) {
  const Data data(60, 8, 4);
  for (const Loss loss : kLosses) {
    for (const auto& [l2, l1] : {std::pair(0.1, 0.0), {0.1, 0.3}, {0.0, 0.3}}) {
      LinearOptions options = options_for(loss);
      options.l2 = l2;
      options.l1 = l1;
      const LinearResult result = fit(data.x.view(), data.labels(loss), options);
      ASSERT_EQ(result.summary.status, Status::kConverged);
      EXPECT_NEAR(result.objective, plain_objective(data, options, result.model), 1e-10);
      EXPECT_LT(result.gap, 1e-9);
      for (std::uint64_t trial = 0; trial < 20; ++trial) {
        LinearModel moved = result.model;
        std::uint64_t key = trial << 20U;
        for (double& w : moved.weights) w += w == 0 ? 0 : 1e-5 * (scrambled_fraction(++key) - 0.5);
        for (double& b : moved.intercepts) b += 1e-5 * (scrambled_fraction(++key) - 0.5);
        EXPECT_GT(plain_objective(data, options, moved), result.objective - 1e-11);
      }
    }
  }
}

TEST(Linear, TheGapOfARunCutShortIsTrue) {
  const Data data(200, 20, 4);
  for (const Loss loss : kLosses) {
    LinearOptions options = options_for(loss);
    options.l2 = 0.05;
    options.l1 = 0.05;
    const double optimum = fit(data.x.view(), data.labels(loss), options).objective;
    for (const Solver solver : {Solver::kDual, Solver::kHogwild}) {
      for (const Index epochs : {0, 1, 3, 6}) {
        options.solver = solver;
        options.max_iter = epochs;
        const LinearResult result = fit(data.x.view(), data.labels(loss), options);
        EXPECT_EQ(result.summary.status, Status::kIterationLimit);
        EXPECT_EQ(result.summary.iterations, epochs);
        EXPECT_GT(result.objective, optimum);
        EXPECT_LE(result.objective - result.gap, optimum + 1e-9);
      }
    }
  }
}

TEST(Linear, ThreadsReachTheSerialOptimum) {
  // The narrow problem has replicas, and the wide one a shared model.
  for (const Index columns : {2000, 40000}) {
    const Data data(2500, columns, 40);
    for (const auto& [loss, solver] : {std::pair(Loss::kHinge, Solver::kDual),
                                       {Loss::kMultinomial, Solver::kDual},
                                       {Loss::kLogistic, Solver::kSaga}}) {
      LinearOptions options = options_for(loss, solver);
      options.l2 = 30;
      options.l1 = 0.01;
      options.tol = 1e-4;
      options.threads = 1;
      const double optimum = fit(data.x.view(), data.labels(loss), options).objective;
      options.threads = 2;
      for (const Schedule schedule : {Schedule::kLockFree, Schedule::kRepeatable}) {
        options.schedule = schedule;
        const LinearResult result = fit(data.x.view(), data.labels(loss), options);
        EXPECT_EQ(result.summary.status, Status::kConverged);
        EXPECT_EQ(result.summary.threads, 2);
        EXPECT_NEAR(plain_objective(data, options, result.model), optimum, 1e-4 * optimum);
      }
    }
  }
}

TEST(Linear, EveryKindOfMatrixGivesTheSameModel) {
  Data data(50, 12, 3);
  SparseMatrix<float, std::int64_t> narrow{50, 12};
  narrow.row_start.assign(data.x.row_start.begin(), data.x.row_start.end());
  narrow.column.assign(data.x.column.begin(), data.x.column.end());
  narrow.value.assign(data.x.value.begin(), data.x.value.end());
  data.x.value.assign(narrow.value.begin(), narrow.value.end());
  std::vector<double> dense(600);
  for (Index at = 0; at < 150; ++at) dense[(data.x.column[at] * 50L) + (at / 3)] = data.x.value[at];

  const std::vector<double> y = data.labels(Loss::kLogistic);
  const LinearModel expected = fit(data.x.view(), y).model;
  EXPECT_EQ(fit(narrow.view(), y).model.weights, expected.weights);
  EXPECT_EQ(fit(column_major(dense.data(), 50, 12), y).model.weights, expected.weights);
}

TEST(Linear, AStreamOfBatchesNearsTheOptimum) {
  const Data data(2000, 30, 5);
  for (const Loss loss : kLosses) {
    const std::vector<double> y = data.labels(loss);
    const LinearOptions options = options_for(loss);
    LinearOptions thrice = options;  // The stream holds each sample three times.
    thrice.l2 *= 3;
    OnlineModel online;
    for (Index first = 0; first < 6000; first += 100) {
      SparseView<double, std::int32_t> batch = data.x.view();
      batch.rows = 100;
      batch.row_start = batch.row_start.subspan(first % 2000, 101);
      fit_batch(batch, std::span(y).subspan(first % 2000, 100), online, thrice);
    }
    EXPECT_EQ(online.weight_seen, 6000);
    EXPECT_LT(plain_objective(data, options, online.model),
              1.05 * fit(data.x.view(), y, options).objective);
  }
}

TEST(Linear, RefusesBadSamples) {
  const Data good(20, 8, 4);
  const std::vector<double> y = good.labels(Loss::kLogistic);
  const auto refuses = [&](const auto& spoil) {
    Data data = good;
    spoil(data.x);
    EXPECT_THROW((void)fit(data.x.view(), y), std::invalid_argument);
  };
  refuses([](auto& x) { x.value[7] = NAN; });
  refuses([](auto& x) { x.value[7] = 1e200; });
  refuses([](auto& x) { x.column[7] = 8; });
  refuses([](auto& x) { x.column[5] = -1; });
  refuses([](auto& x) { x.column[7] = x.column[4]; });
  refuses([](auto& x) { x.row_start[3] = 1000; });
  EXPECT_THROW((void)fit(good.x.view(), good.scores), std::invalid_argument);
}

}  // namespace
}  // namespace longgrain::sgd
