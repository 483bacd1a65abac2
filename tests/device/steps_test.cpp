// Steps of DROT on a device, against the reference kernels.
#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "harness.hpp"
#include "ot/cuda/device_dense_iterate.hpp"
#include "ot/drot/penalised_dense_iterate.hpp"
#include "ot/drot/sparse_iterate.hpp"
#include "ot/penalty/support.hpp"
#include "twins.hpp"

namespace longgrain::ot {
namespace {

enum class Terms : std::uint8_t { kNone, kQuadratic, kCapacity, kLargeGroups, kMixedGroups };
constexpr std::array kAllTerms{Terms::kNone, Terms::kQuadratic, Terms::kCapacity,
                               Terms::kLargeGroups, Terms::kMixedGroups};

// Twins with a penalty. The labels are unsorted, and their classes unequal.
template <class T>
struct Penalised : Twins<T> {
  Penalised(Index rows, Index columns, bool bordered, Terms terms)
      : Twins<T>(rows, columns, bordered),
        limits(random_values(rows * columns, 9, 0, 4.0 / static_cast<double>(rows * columns))),
        labels(labels_for(rows, terms == Terms::kLargeGroups ? 3 : rows)),
        penalty(objective(rows, columns, terms), {rows, columns}, std::ssize(this->a), 1, false),
        on_host(*this->host, this->masses),
        on_device(*this->device, this->masses) {
    on_host.penalty = on_device.penalty = &penalty;
  }

  static std::vector<std::int64_t> labels_for(Index rows, Index classes) {
    std::vector<std::int64_t> drawn(rows);
    for (Index i = 0; i < rows; ++i) {
      drawn[i] =
          static_cast<Index>(std::pow(scrambled_fraction(i), 5) * static_cast<double>(classes));
    }
    return drawn;
  }

  [[nodiscard]] Objective objective(Index rows, Index columns, Terms terms) const {
    Objective sum;
    if (terms != Terms::kNone && terms != Terms::kLargeGroups) sum.quadratic = 50;
    if (terms == Terms::kCapacity) sum.capacities = {row_major(limits.data(), rows, columns)};
    if (terms >= Terms::kLargeGroups) sum.group_lasso = {0.08, labels};
    return sum;
  }

  std::vector<double> limits;
  std::vector<std::int64_t> labels;
  Penalty penalty;
  Problem on_host;
  Problem on_device;
};

template <class T>
constexpr double kRounding = 400.0 * std::numeric_limits<T>::epsilon();

std::vector<double> as_matrix(std::span<const Arc> arcs, const Problem& problem) {
  std::vector<double> x(problem.rows() * problem.columns());
  for (const Arc& arc : arcs) x[(arc.row * problem.columns()) + arc.column] += arc.flow;
  return x;
}

// Relative to the largest that is finite.
void check_close(std::span<const double> found, std::span<const double> expected, double share) {
  double largest = 0;
  for (const double value : expected) {
    if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
  }
  CHECK(largest > 0);
  CHECK(found.size() == expected.size());
  for (std::size_t k = 0; k < found.size(); ++k) CHECK_NEAR(found[k], expected[k], share * largest);
}

// An odd run, a run from the graph, and a change of rho.
template <class T>
void check_dense_steps(Index rows, Index columns, bool bordered, Terms terms) {
  Penalised<T> twins(rows, columns, bordered, terms);
  PenalisedDenseIterate<T> expected(twins.on_host, twins.penalty, twins.context);
  cuda::DeviceDenseIterate<T> found(*twins.inner, twins.on_device, twins.penalty, twins.context);
  const double rho = 4 / static_cast<double>(rows * columns);
  for (DenseIterate* iterate : std::array<DenseIterate*, 2>{&expected, &found}) {
    iterate->start(twins.random_potentials(0, 0.1), {{0, 0, 0, rho}, {0, 0, 0, rho}}, rho);
    iterate->advance(1);
    iterate->advance(17);
    iterate->set_rho(rho / 2);
    iterate->advance(2);
  }
  const Index all = 2 * (rows + 1) * (columns + 1);
  check_close(as_matrix(found.support(all), twins.on_host),
              as_matrix(expected.support(all), twins.on_host), kRounding<T>);
  check_close(found.potentials().u, expected.potentials().u, kRounding<T>);
  check_close(found.potentials().v, expected.potentials().v, kRounding<T>);
}

DEVICE_TEST(dense_steps_equal_the_reference_on_ragged_shapes) {
  for (const Terms terms : kAllTerms) {
    check_dense_steps<float>(37, 131, false, terms);
    check_dense_steps<double>(66, 19, true, terms);
    check_dense_steps<float>(4, 2, true, terms);
  }
  check_dense_steps<double>(1, 67, false, Terms::kNone);
  check_dense_steps<float>(67, 1, false, Terms::kMixedGroups);
  check_dense_steps<float>(5, 261, true, Terms::kQuadratic);
  check_dense_steps<double>(3, 133, false, Terms::kLargeGroups);
}

// Tall enough for the deepest tiles on the emulator, and for groups beyond a band's usual size.
DEVICE_TEST(dense_steps_equal_the_reference_in_many_bands) {
  check_dense_steps<float>(3900, 5, false, Terms::kQuadratic);
  check_dense_steps<float>(1100, 18, true, Terms::kLargeGroups);
  check_dense_steps<double>(700, 9, false, Terms::kMixedGroups);
}

DEVICE_TEST(dense_steps_repeat_exactly) {
  for (const Terms terms : {Terms::kNone, Terms::kMixedGroups}) {
    Penalised<float> twins(70, 150, false, terms);
    cuda::DeviceDenseIterate<float> iterate(*twins.inner, twins.on_device, twins.penalty,
                                            twins.context);
    const auto run = [&] {
      iterate.start(twins.random_potentials(0, 0.1), {}, 1e-3);
      iterate.advance(6);
      return iterate.potentials().v;
    };
    CHECK(run() == run());
  }
}

DEVICE_TEST(a_crowded_support_is_cut_to_its_larger_entries) {
  Penalised<float> twins(40, 50, false, Terms::kNone);
  twins.on_device.penalty = nullptr;
  cuda::DeviceDenseIterate<float> iterate(*twins.inner, twins.on_device, twins.penalty,
                                          twins.context);
  iterate.start(twins.random_potentials(0.2, 0.4), {}, 1e-3);
  iterate.advance(2);
  const std::vector<Arc> all = iterate.support(2000);
  const std::vector<Arc> some = iterate.support(200);
  CHECK(all.size() > 400);
  CHECK(!some.empty() && some.size() <= 400);
  const double least = std::ranges::min(some, {}, &Arc::flow).flow;
  CHECK(std::ranges::count_if(all, [&](const Arc& arc) { return arc.flow >= least; }) ==
        std::ssize(some));
}

// h*(Z), as MeasureGap bounds it.
double bounded_conjugate(const Problem& problem, const Potentials& potentials, Context& context) {
  const Penalty& penalty = *problem.penalty;
  const auto best = [](double height, double quadratic, double most) {
    const double y = std::min(height / quadratic, most);
    return height > 0 ? (y * height) - (quadratic / 2 * y * y) : 0;
  };
  WorkingSet set(problem.rows(), problem.columns());
  cover(problem, set, potentials, 0, {}, context);
  double sum = 0;
  for (Node j = 0; j < problem.columns(); ++j) {
    std::vector<double> heights(problem.rows());
    std::vector<double> squares(problem.rows());
    for (const Arc& arc : set.column(j)) {
      const double z = -arc.reduced_cost(potentials);
      const bool covered = penalty.covers(arc.row, j);
      if (covered && penalty.has_groups()) {
        heights[penalty.group(arc.row)] += z;
        squares[penalty.group(arc.row)] += z * z;
      } else {
        sum += best(z, covered ? penalty.quadratic() : 0,
                    std::min(problem.b[j], penalty.capacity(arc.row, j)));
      }
    }
    for (Index group = 0; group < problem.rows(); ++group) {
      const double norm = std::sqrt(squares[group]);
      sum += best(norm - penalty.group_weight(), penalty.quadratic(),
                  problem.b[j] * norm / heights[group]);
    }
  }
  return sum;
}

DEVICE_TEST(readings_equal_sums_over_the_support) {
  for (const Terms terms : kAllTerms) {
    Penalised<float> twins(90, 75, true, terms);
    const Problem& problem = twins.on_host;
    cuda::DeviceDenseIterate<float> iterate(*twins.inner, twins.on_device, twins.penalty,
                                            twins.context);
    const Potentials origin = twins.random_potentials(0, 0.1);
    iterate.start(origin, {}, 1e-3);
    iterate.advance(8);
    const Reading reading = iterate.read().value_or(Reading{});
    const Potentials potentials = iterate.potentials();
    std::vector<Arc> support = iterate.support(10'000);
    problem.cost->gather(support);

    Reading expected{.value = twins.penalty.value(support)};
    expected.gap = expected.value + bounded_conjugate(problem, potentials, twins.context);
    for (const Arc& arc : support) {
      expected.value += arc.flow * arc.reduced_cost(origin);
      expected.gap += arc.flow * arc.reduced_cost(potentials);
      expected.moved = std::hypot(expected.moved, arc.flow);
    }
    const Residuals residuals(problem, support);
    for (const double residual : residuals.rows) expected.error += std::abs(residual);
    for (const double residual : residuals.columns) expected.error += std::abs(residual);
    CHECK_NEAR(reading.value, expected.value, 1e-6);
    CHECK_NEAR(reading.gap, expected.gap, 1e-6);
    CHECK_NEAR(reading.error, expected.error, 1e-6);
    CHECK_NEAR(reading.moved, expected.moved, expected.moved / 5);
    CHECK(iterate.read().value_or(reading).moved == 0);
  }
}

template <class T>
void check_epoch(Index rows, Index columns, bool bordered, Terms terms) {
  Penalised<T> twins(rows, columns, bordered, terms);
  const auto run = [&](Problem problem) {
    Potentials potentials = twins.random_potentials(0, 0.1);
    WorkingSet set(problem.rows(), problem.columns());
    cover(problem, set, potentials, 0.7, {}, twins.context);
    CHECK(steps_on_device(twins.on_device, set));
    if (terms == Terms::kNone) problem.penalty = nullptr;
    SparseIterate<T> iterate(problem, set, potentials, {.cost_scale = 0.1}, twins.context);
    iterate.run_epoch(5);
    iterate.store(set, potentials);
    return std::pair(as_matrix(set.arcs(), problem), potentials);
  };
  const auto [x, potentials] = run(twins.on_device);
  const auto [expected_x, expected] = run(twins.on_host);
  check_close(x, expected_x, kRounding<T>);
  check_close(potentials.u, expected.u, kRounding<T>);
  check_close(potentials.v, expected.v, kRounding<T>);
}

DEVICE_TEST(steps_on_a_working_set_equal_the_reference) {
  for (const Terms terms : kAllTerms) check_epoch<float>(301, 99, true, terms);
  check_epoch<double>(29, 1001, false, Terms::kMixedGroups);
  check_epoch<double>(1500, 19, false, Terms::kLargeGroups);
}

}  // namespace
}  // namespace longgrain::ot
