#include "ot/cuda/matching.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "clouds.hpp"
#include "harness.hpp"
#include "ot/cuda/batch.hpp"
#include "ot/cuda/open_stream.hpp"

namespace longgrain::testing {
namespace {

using ot::kInfinity;

template <class T>
void check_optimal(const ot::Result& result, MatrixView<T> cost) {
  const Index size = cost.rows;
  const double optimum = ot::solve(cost).value;
  double paid = 0;
  double magnitude = 0;
  long double bound = 0;
  CHECK(std::ssize(result.plan.column) == size);
  std::vector<bool> taken(size);
  for (Index i = 0; i < size; ++i) {
    taken.at(result.plan.column[i]) = true;
    paid += cost(i, result.plan.column[i]) * result.plan.mass[i];
    magnitude += std::abs(cost(i, result.plan.column[i]) * result.plan.mass[i]);
    bound += (static_cast<long double>(result.u[i]) + result.v[i]) / size;
  }
  const double tolerance = 2e-12 * magnitude;
  for (Index i = 0; i < size; ++i) {
    for (Index j = 0; j < size; ++j) CHECK(result.u[i] + result.v[j] <= cost(i, j) + tolerance);
  }
  CHECK(std::ranges::count(taken, true) == size);
  CHECK_NEAR(result.value, optimum, tolerance);
  CHECK_NEAR(paid, optimum, tolerance);
  CHECK_NEAR(static_cast<double>(bound), optimum, tolerance);
  CHECK_NEAR(result.gap, 0, tolerance);
  CHECK(result.summary.status == Status::kOptimal && result.summary.device == "cuda:0");
}

// By the kernel, with no general solver to fall back on.
template <class T>
std::optional<ot::Result> match(const Table<T>& cost) {
  const ot::Options options = on_first_device();
  Context context(options);
  device::Stream stream = ot::cuda::open_stream({});
  const auto entries = stream.upload(cost.values);
  return ot::cuda::try_matching<T>({entries.data(), cost.rows, cost.rows, cost.rows}, {}, {},
                                   options, stream, context);
}

template <class T>
void check_matched(const Table<T>& cost,
                   std::source_location site = std::source_location::current()) {
  const std::optional<ot::Result> result = match(cost);
  if (!result) fail(concat("no proved matching of ", cost.rows, " rows"), site);
  check_optimal(*result, cost.view());
}

// `rule` gets a row, a column and a standard normal number.
template <class T = double>
Table<T> costs_by(Index size, const std::function<double(Index, Index, double)>& rule) {
  Table<T> cost = normal_table<T>(size, size, size);
  for (Index i = 0; i < size; ++i) {
    for (Index j = 0; j < size; ++j) cost(i, j) = static_cast<T>(rule(i, j, cost(i, j)));
  }
  return cost;
}

Table<double> distances(Table<double> x, Table<double> y) {
  return costs_by(x.rows, [&](Index i, Index j, double) {
    double sum = 0;
    for (Index c = 0; c < x.columns; ++c) sum += (x(i, c) - y(j, c)) * (x(i, c) - y(j, c));
    return sum;
  });
}

DEVICE_TEST(matching_is_optimal_at_ragged_sizes) {
  for (const Index size : {1, 2, 3, 31, 32, 33, 129}) {
    check_matched(normal_table<float>(size, size, 1, 1));
    check_matched(distances(normal_table(size, 2, 2), normal_table(size, 2, 3, 4.0)));
  }
}

DEVICE_TEST(matching_is_optimal_at_the_largest_size) {
  check_matched(costs_by<float>(1024, [](Index i, Index j, double z) {
    return (3 * i % 1024) == j && i % 16 != 0 ? -9 : z;
  }));
}

DEVICE_TEST(matching_ends_on_ties_and_hard_inputs) {
  check_matched(costs_by(70, [](Index, Index, double) { return 3; }));
  check_matched(costs_by(70, [](Index, Index, double z) { return z > -1; }));
  check_matched(costs_by(70, [](Index, Index, double z) { return std::round(2 * z); }));
  check_matched(costs_by(70, [](Index i, Index j, double) { return i * j; }));
  check_matched(costs_by(70, [](Index i, Index j, double) { return (i / 8) * (j / 5); }));
  check_matched(distances(normal_table(70, 1, 1), normal_table(70, 1, 1)));
}

DEVICE_TEST(matching_keeps_its_digits_at_any_scale) {
  check_matched(normal_table(50, 50, 1, 0.0, 1e280));
  check_matched(normal_table(50, 50, 1, 0.0, 1e-300));
  check_matched(normal_table(50, 50, 1, -1e12));
  check_matched(normal_table<float>(50, 50, 1, 0, 1e-41F));
  for (const double forbidden : {kInfinity, 1e300, 1e30}) {
    check_matched(
        costs_by(50, [=](Index i, Index j, double z) { return (i + j) % 5 == 0 ? z : forbidden; }));
    check_matched(costs_by(50, [=](Index i, Index j, double z) { return j <= i ? z : forbidden; }));
  }
}

DEVICE_TEST(matching_gives_up_on_what_has_no_answer) {
  for (const double bad : {std::nan(""), -kInfinity, -1e290}) {
    CHECK(
        !match(costs_by(40, [=](Index i, Index j, double z) { return i * j == 1521 ? bad : z; })));
  }
  CHECK(!match(costs_by(40, [](Index i, Index, double z) { return i == 7 ? kInfinity : z; })));
  CHECK(!match(costs_by(40, [](Index, Index j, double z) { return j == 7 ? kInfinity : z; })));
  CHECK(!match(
      costs_by(40, [](Index i, Index j, double z) { return i < 12 && j > 7 ? kInfinity : z; })));
}

DEVICE_TEST(matching_is_the_same_alone_and_in_any_batch) {
  const auto ties = costs_by<float>(40, [](Index, Index, double z) { return std::round(3 * z); });
  const auto other = normal_table<float>(140, 140, 2);
  device::Stream stream = ot::cuda::open_stream({});
  const auto on_device = stream.upload(other.values);
  const auto views = [](const float* data) {
    return std::vector<MatrixView<float>>{row_major(data, 140, 140),
                                          column_major(data, 35, 35),
                                          {data + 9000, 50, 50, -140, 2},
                                          {data, 9, 9, 0, 1}};
  };
  std::vector<ot::BatchItem<float>> items{{ties.view()}, {ties.view()}};
  const auto expected = views(other.values.data());
  for (const auto& view : views(on_device.data().address())) items.push_back({view});
  for (const auto& view : std::span(expected).subspan(1)) items.push_back({view});
  const std::vector<ot::Result> results = ot::solve_batch(items, on_first_device());
  for (Index k = 0; k < 7; ++k) check_optimal(results[2 + k], expected[k < 4 ? k : k - 3]);
  const ot::Result alone = ot::solve(ties.view(), {}, {}, on_first_device());
  for (const ot::Result& result : std::span(results).first(2)) {
    CHECK(result.plan.column == alone.plan.column && result.u == alone.u && result.v == alone.v);
    CHECK(result.summary.iterations == 40 && result.summary.method == "exact");
  }
}

DEVICE_TEST(matching_uploads_large_matrices_between_small_ones) {
  const auto small = normal_table<float>(9, 9, 1);
  const auto large =
      costs_by<float>(370, [](Index i, Index j, double z) { return i == j ? -9 : z; });
  const std::vector<ot::BatchItem<float>> items{
      {small.view()}, {large.view()}, {small.view().transposed()}};
  for (Index k = 0; const ot::Result& result : ot::solve_batch(items, on_first_device())) {
    check_optimal(result, items[k++].cost);
  }
}

DEVICE_TEST(matching_leaves_the_rest_of_a_batch_to_the_general_solver) {
  const auto square = normal_table(6, 6, 1);
  const auto wide = normal_table(5, 8, 2);
  const std::vector<double> even(6, 2);
  const std::vector<double> uneven{1, 2, 3, 3, 2, 1};
  const std::vector<ot::BatchItem<double>> items{{wide.view()},
                                                 {square.view(), even, even},
                                                 {square.view(), even, uneven},
                                                 {square.view(), {}, {}, {ot::Quadratic{5}}}};
  const std::vector<ot::Result> expected = ot::solve_batch(items);
  for (Index k = 0; const ot::Result& result : ot::solve_batch(items, on_first_device())) {
    CHECK_NEAR(result.value, expected[k].value, k == 3 ? 1e-3 : 1e-12);
    CHECK(result.summary.device == "cuda:0");
    ++k;
  }
  CHECK(ot::solve_batch(std::span(items).first(0), on_first_device()).empty());
}

DEVICE_TEST(matching_batches_keep_the_cpus_rules) {
  const auto good = normal_table(12, 12, 1);
  auto invalid = good;
  invalid(4, 5) = std::nan("");
  const auto blocked =
      costs_by(12, [](Index i, Index j, double z) { return i < 2 && j > 0 ? kInfinity : z; });
  const std::vector<double> negative(12, -1);
  std::vector<ot::BatchItem<double>> items{{good.view()},
                                           {blocked.view()},
                                           {invalid.view()},
                                           {good.view(), negative},
                                           {{nullptr, 2, 2}}};
  for (; items.size() > 1; items.erase(items.begin() + 1)) {
    const std::string message =
        rejection_of([&] { return ot::solve_batch(items, on_first_device()); });
    CHECK(message.starts_with("problem 1: "));
    CHECK(message == rejection_of([&] { return ot::solve_batch(items); }));
  }
  ot::Options options = on_first_device();
  options.time_limit = 0;
  CHECK(ot::solve_batch(items, options)[0].summary.status == Status::kTimeLimit);
  options.time_limit.reset();
  options.max_iter = 0;
  CHECK(ot::solve_batch(items, options)[0].summary.status == Status::kIterationLimit);
  options.cancelled = [] { return true; };
  CHECK_THROWS(ot::solve_batch(items, options), Cancelled, "");
}

DEVICE_TEST(matching_pairs_batches_of_points) {
  std::vector<Table<float>> sets;
  for (const Index size : {5, 5, 66, 66, 7, 9, 33, 33}) {
    sets.push_back(normal_table<float>(size, size < 10 ? 20 : 2, sets.size()));
  }
  std::vector<ot::cuda::PointItem<float>> items;
  for (Index k = 0; k < 8; k += 2) items.push_back({sets[k].view(), sets[k + 1].view()});
  const auto solve = [&](ot::Metric metric) {
    return ot::cuda::solve_batch<float>(items, metric, on_first_device());
  };
  for (const ot::Metric metric : {ot::Metric::kSqEuclidean, ot::Metric::kCosine}) {
    for (Index k = 0; const ot::Result& result : solve(metric)) {
      const ot::Result expected =
          ot::solve_points(sets[k].widened().view(), sets[k + 1].widened().view(), {}, {}, metric);
      CHECK_NEAR(result.value, expected.value, 1e-12 * expected.value);
      k += 2;
    }
  }
  sets[7](3, 0) = sets[7](3, 1) = 0;
  CHECK_THROWS(solve(ot::Metric::kCosine), std::invalid_argument, "problem 3: y[3] is all zeros");
}

}  // namespace
}  // namespace longgrain::testing
