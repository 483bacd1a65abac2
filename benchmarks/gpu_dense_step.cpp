// gpu_dense_step SIDE STEPS prints the seconds that a float32 step takes on a GPU: first with every
// entry of X positive, and then as a solve leaves X after that many steps. gpu.py runs it.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <exception>
#include <iostream>
#include <numeric>
#include <string>
#include <vector>

#include "base/scramble.hpp"
#include "base/text.hpp"
#include "ot/cuda/backend.hpp"
#include "ot/cuda/device_dense_iterate.hpp"
#include "ot/cuda/device_matrix.hpp"
#include "ot/drot/solve_dense.hpp"
#include "ot/potentials.hpp"

#ifdef LONGGRAIN_EMULATED
#include "emulator/emulator.hpp"
#endif

namespace longgrain::ot::cuda {
namespace {

constexpr int kRounds = 7;
constexpr int kStepsInRound = 16;
constexpr int kSteps = kRounds * kStepsInRound;

double median_step_seconds(DenseIterate& iterate) {
  std::vector<double> seconds;
  for (int round = 0; round < kRounds; ++round) {
    const auto start = std::chrono::steady_clock::now();
    iterate.advance(kStepsInRound);
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    seconds.push_back(time.count() / kStepsInRound);
  }
  std::ranges::sort(seconds);
  return seconds[kRounds / 2];
}

struct Spread {
  double mean;
  double squares;  // Of C with the mean of each row and column taken out.
};

Spread spread_of(const std::vector<float>& costs, Index side) {
  std::vector<double> sums(2 * side);
  double total = 0;
  double squares = 0;
  for (Index i = 0; i < side; ++i) {
    for (Index j = 0; j < side; ++j) {
      const double cost = costs[(i * side) + j];
      sums[i] += cost;
      sums[side + j] += cost;
      total += cost;
      squares += cost * cost;
    }
  }
  const double mean = total / static_cast<double>(side * side);
  const double of_lines = std::inner_product(sums.begin(), sums.end(), sums.begin(), 0.0);
  return {mean, squares - (of_lines / static_cast<double>(side)) + (mean * total)};
}

// With so small a rho, X begins uniform and each step takes rho times the centred C from it. The
// value then falls at a known rate, but only while no entry has reached zero.
double with_all_positive(DenseIterate& iterate, const Problem& problem, Spread spread) {
  const double rho = 0.5 / kSteps / static_cast<double>(problem.rows() * problem.columns());
  iterate.start(zero_potentials(problem), {}, rho);
  const double seconds = median_step_seconds(iterate);
  const double fall = spread.mean - iterate.read().value_or(Reading{}).value;
  const double expected = kSteps * rho * spread.squares;
  if (!(std::abs(fall - expected) <= 0.02 * expected)) {
    throw std::runtime_error(concat("the value fell by ", fall, " and not by ", expected));
  }
  return seconds;
}

double within_a_solve(DenseIterate& iterate, const Problem& problem, Context& context) {
  solve_dense(problem, iterate, std::nullopt, 1e-9, context);
  const double seconds = median_step_seconds(iterate);
  const double error = iterate.read().value_or(Reading{.error = kInfinity}).error;
  if (!(error <= 0.5)) throw std::runtime_error(concat("the marginals are off by ", error));
  return seconds;
}

void measure(Index side, Index steps) {
  const Controls controls{.max_iter = steps};
  Context context(controls);
  device::Stream stream(backend(), {});
  std::vector<float> costs(side * side);
  for (Index at = 0; float& cost : costs) cost = static_cast<float>(scrambled_fraction(at++));
  const DeviceCost<float> cost(
      DeviceMatrix<float>::of(row_major(costs.data(), side, side), "cost", stream, context),
      std::vector<double>(side), stream);
  const Masses masses = make_masses({}, side, {}, side, kEpsilon);
  const Problem problem(cost, masses);
  const Penalty none({}, {side, side}, side, 1, false);
  DeviceDenseIterate<float> iterate(cost, problem, none, context);
  std::cout << with_all_positive(iterate, problem, spread_of(costs, side)) << '\n';
  std::cout << within_a_solve(iterate, problem, context) << '\n';
}

}  // namespace
}  // namespace longgrain::ot::cuda

int main(int count, char** arguments) try {
  if (count != 3) throw std::invalid_argument("usage: gpu_dense_step SIDE STEPS");
#ifdef LONGGRAIN_EMULATED
  longgrain::ot::cuda::lend_backend(&longgrain::emulator::backend());
#endif
  longgrain::ot::cuda::measure(std::stoll(arguments[1]), std::stoll(arguments[2]));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
