// Whole solves on a device, against the CPU's.
#include "longgrain/ot/solve.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <thread>

#include "harness.hpp"
#include "longgrain/ot/sparse.hpp"
#include "twins.hpp"

namespace longgrain::ot {
namespace {

Options on_gpu(Options options = {}) {
  options.device = CudaDevice{};
  return options;
}

// The plan is checked here, and the value against the CPU's, to within their gaps.
template <class T>
void check_result(const Result& found, MatrixView<T> cost, std::span<const double> a,
                  std::span<const double> b, const Options& options) {
  const Result expected = solve(cost, a, b, options);
  CHECK(found.summary.device == "cuda:0");
  CHECK(found.summary.status == expected.summary.status);
  CHECK(found.summary.method == expected.summary.method);
  const double rounding = 1e-12 * std::abs(expected.value);
  CHECK(found.value - found.gap <= expected.value + rounding);
  CHECK(expected.value - expected.gap <= found.value + rounding);

  std::vector<double> left(a.begin(), a.end());
  left.insert(left.end(), b.begin(), b.end());
  double linear = 0;
  for (Index i = 0; i < cost.rows; ++i) {
    for (Index at = found.plan.row_start[i]; at < found.plan.row_start[i + 1]; ++at) {
      left[i] -= found.plan.mass[at];
      left[cost.rows + found.plan.column[at]] -= found.plan.mass[at];
      linear += found.plan.mass[at] * cost(i, found.plan.column[at]);
    }
    for (Index j = 0; j < cost.columns && options.reg.empty(); ++j) {
      const double sizes = std::abs(found.u[i]) + std::abs(found.v[j]) + std::abs(found.mass_price);
      CHECK(found.u[i] + found.v[j] + found.mass_price <= cost(i, j) + (8 * kEpsilon * sizes));
    }
  }
  CHECK_NEAR(found.cost, linear, rounding);
  for (const double mass : left) CHECK(options.mass ? mass > -1e-12 : std::abs(mass) < 1e-12);
}

template <class T>
Result check_solve(MatrixView<T> cost, const Options& options = {}) {
  const std::vector<double> a = Twins<T>::weights(cost.rows);
  const std::vector<double> b = Twins<T>::weights(cost.columns);
  Result found = solve(cost, a, b, on_gpu(options));
  check_result(found, cost, a, b, options);
  return found;
}

DEVICE_TEST(exact_solves_are_optimal_on_any_shape) {
  constexpr std::array<std::pair<Index, Index>, 5> kShapes{
      {{1, 1}, {1, 40}, {292, 2}, {33, 65}, {150, 211}}};
  for (const auto& [rows, columns] : kShapes) {
    const std::vector<float> narrow = random_values<float>(rows * columns, 1);
    const std::vector<double> wide = random_values(rows * columns, 2, -1, 1);
    CHECK(check_solve(row_major(narrow.data(), rows, columns)).summary.status == Status::kOptimal);
    check_solve(column_major(wide.data(), rows, columns));
  }
}

DEVICE_TEST(exact_solves_take_hard_costs) {
  constexpr Index kRows = 101;
  constexpr Index kColumns = 95;
  using Change = double (*)(double);
  for (const Change change : std::array<Change, 6>{
           [](double) { return 3.0; }, [](double cost) { return std::floor(3 * cost); },
           [](double cost) { return cost + 1e9; }, [](double cost) { return cost * 1e-14; },
           [](double cost) { return cost > 0.7 ? 1e32 : cost; },
           [](double cost) { return cost > 0.3 ? kInfinity : cost; }}) {
    std::vector<double> costs = random_values(kRows * kColumns, 3);
    std::ranges::transform(costs, costs.begin(), change);
    check_solve(row_major(costs.data(), kRows, kColumns));
  }
}

DEVICE_TEST(a_matrix_is_read_on_the_device_with_any_strides) {
  const std::vector<float> values = random_values<float>(Index{60} * 70, 4);
  device::Stream stream(cuda::backend(), {});
  const auto copy = stream.upload(values);
  const std::vector<double> a = Twins<float>::weights(29);
  const std::vector<double> b = Twins<float>::weights(34);
  struct Layout {
    Index start, row_stride, column_stride;
  };
  for (const auto& [start, row_stride, column_stride] : std::array<Layout, 6>{
           {{1, 70, 1}, {3, 1, 60}, {0, 140, 2}, {4199, -70, -1}, {5, 0, 1}, {5, 1, 0}}}) {
    const MatrixView<float> on_host{values.data() + start, 29, 34, row_stride, column_stride};
    MatrixView<float> on_device = on_host;
    on_device.data = copy.data().address() + start;
    check_result(solve(on_device, a, b, on_gpu()), on_host, a, b, {});
    check_result(solve(on_host, a, b, on_gpu()), on_host, a, b, {});
  }
}

DEVICE_TEST(every_sparse_regulariser_converges_by_every_method) {
  constexpr Index kRows = 14;
  constexpr Index kColumns = 11;
  const std::vector<float> costs = random_values<float>(kRows * kColumns, 5);
  const std::vector<double> limits = random_values(kRows * kColumns, 6, 0.02, 0.05);
  const std::vector<double> surcharge = random_values(kColumns, 7);
  const std::vector<std::int64_t> labels{5, -1, 5, 5, 9, -1, 5, 2, 5, 9, 5, -1, 5, 5};
  const Capacity capacity{row_major(limits.data(), kRows, kColumns)};
  const WeightedL1 l1{row_major(surcharge.data(), 1, kColumns)};
  const GroupLasso groups{0.2, labels};
  const std::vector<std::vector<Regulariser>> sums{{},
                                                   {Quadratic{9}},
                                                   {groups},
                                                   {capacity},
                                                   {l1, l1},
                                                   {Quadratic{9}, capacity},
                                                   {l1, Quadratic{3}, groups}};
  Options options;
  options.tol = 2e-3;
  for (bool partial = false; const std::vector<Regulariser>& sum : sums) {
    options.reg = sum;
    for (const Method method : {Method::kAuto, Method::kDrot, Method::kDrotDense}) {
      options.method = method;
      partial = !partial;
      options.mass = partial ? std::optional(0.6) : std::nullopt;
      const auto view = partial ? row_major<float> : column_major<float>;
      CHECK(check_solve(view(costs.data(), kRows, kColumns), options).summary.status <=
            Status::kConverged);
    }
  }
}

DEVICE_TEST(a_wide_plan_is_stepped_on_the_device) {
  const std::vector<float> costs = random_values<float>(Index{500} * 47, 8);
  Options options;
  options.method = Method::kDrot;
  options.reg = {Quadratic{2e4}};
  options.tol = 1e-3;
  CHECK(check_solve(row_major(costs.data(), 500, 47), options).plan.mass.size() > 1U << 14U);
}

DEVICE_TEST(limits_and_warm_starts_hold) {
  const std::vector<double> costs = random_values(Index{90} * 85, 9);
  const MatrixView<double> cost = row_major(costs.data(), 90, 85);
  const Result optimum = check_solve(cost);
  for (const Method method : {Method::kAuto, Method::kDrotDense}) {
    Options options;
    options.method = method;
    options.max_iter = 6;
    CHECK(check_solve(cost, options).summary.status == Status::kIterationLimit);
    options.max_iter = 200;
    options.warm_start = &optimum;
    CHECK(check_solve(cost, options).summary.status <= Status::kConverged);
  }
  Options options = on_gpu();
  options.cancelled = [] { return true; };
  CHECK_THROWS(solve(cost, {}, {}, options), Cancelled, "cancelled");
}

DEVICE_TEST(bad_input_is_named_as_on_the_cpu) {
  std::vector<float> costs = random_values<float>(Index{20} * 40, 10);
  const MatrixView<float> by_rows = row_major(costs.data(), 20, 40);
  costs[(17 * 40) + 35] = std::nanf("");
  CHECK_THROWS(solve(by_rows, {}, {}, on_gpu()), std::invalid_argument, "cost[17, 35] is nan");
  costs[(17 * 40) + 35] = -std::numeric_limits<float>::infinity();
  CHECK_THROWS(solve(by_rows.transposed(), {}, {}, on_gpu()), std::invalid_argument,
               "cost[35, 17] is -inf");
  std::fill_n(&costs[Index{17} * 40], 40, std::numeric_limits<float>::infinity());
  CHECK_THROWS(solve(by_rows, {}, {}, on_gpu()), Infeasible, "17");
  CHECK_THROWS(solve(MatrixView<float>{nullptr, 2, 2}, {}, {}, on_gpu()), std::invalid_argument,
               "no data");
  Options entropic = on_gpu();
  entropic.reg = {Entropic{1}};
  CHECK_THROWS(solve(by_rows, {}, {}, entropic), std::invalid_argument, "only on the CPU");
  CHECK_THROWS(solve(SparseCostView{2, 2}, {}, {}, on_gpu()), std::invalid_argument,
               "only on the CPU");
}

DEVICE_TEST(device_names_are_parsed) {
  CHECK(!parse_device("cpu"));
  CHECK(parse_device("cuda").value_or(CudaDevice{7}).index == 0);
  CHECK(parse_device("cuda:12").value_or(CudaDevice{}).index == 12);
  for (const char* name : {"", "gpu", "cuda:", "cuda:-1", "cuda:1x", "cuda:99999999999"}) {
    CHECK_THROWS(parse_device(name), std::invalid_argument, "'cpu', 'cuda' or 'cuda:N'");
  }
}

DEVICE_TEST(several_callers_solve_at_once) {
  const std::vector<double> costs = random_values(Index{40} * 30, 11);
  const MatrixView<double> cost = row_major(costs.data(), 40, 30);
  std::array<double, 3> values{};
  {
    std::vector<std::jthread> callers;
    callers.reserve(values.size());
    for (double& value : values) {
      callers.emplace_back([&] { value = solve(cost, {}, {}, on_gpu()).value; });
    }
  }
  for (const double value : values) CHECK_NEAR(value, solve(cost).value, 1e-14);
}

}  // namespace
}  // namespace longgrain::ot
