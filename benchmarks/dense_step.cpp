// The dense DROT step beside plain streaming loops over the same amount of memory.
#include <cmath>
#include <exception>
#include <iomanip>
#include <iostream>
#include <stdexcept>
#include <vector>

#include "base/scramble.hpp"
#include "ot/drot/cpu_dense_iterate.hpp"
#include "ot/potentials.hpp"
#include "timing.hpp"

namespace longgrain::ot {
namespace {

constexpr Index kSide = 8192;
constexpr Index kEntries = kSide * kSide;
constexpr int kRounds = 15;

template <class T>
void check_against_reference(const Potentials& stepped, const DenseCost<T>& cost,
                             const Problem& problem, double rho, Context& context) {
  context.isa = Isa::kReference;
  CpuDenseIterate<T> reference(cost, problem, context);
  reference.start(zero_potentials(problem), {}, rho);
  reference.advance(Index{2} * kRounds);
  const Potentials expected = reference.potentials();
  for (Index i = 0; i < kSide; ++i) {
    if (!(std::abs(stepped.u[i] - expected.u[i]) <= (1e-3 * std::abs(expected.u[i])) + 1e-7)) {
      throw std::runtime_error("the dense step disagrees with the reference kernel");
    }
  }
}

template <class T>
void measure(const char* precision, int threads) {
  const Controls controls{.threads = threads};
  Context context(controls);
  Buffer<T> matrix(kEntries);
  Buffer<T> scratch(kEntries);
  for (Index at = 0; at < kEntries; ++at)
    matrix.data()[at] = static_cast<T>(scrambled_fraction(at));
  const DenseCost<T> cost(row_major(matrix.data(), kSide, kSide), std::vector<double>(kSide),
                          context.isa);
  const Masses masses = make_masses({}, kSide, {}, kSide, kEpsilon);
  const Problem problem(cost, masses);
  constexpr double kRho = 1.0 / kSide;
  CpuDenseIterate<T> iterate(cost, problem, context);
  iterate.start(zero_potentials(problem), {}, kRho);

  std::vector<double> step_seconds;
  std::vector<double> stream_rates;
  std::vector<double> shares;
  constexpr double kBytesPerStep = 2.5 * kEntries * sizeof(T);
  for (int round = 0; round < kRounds; ++round) {
    stream_rates.push_back(
        streaming_bandwidth(scratch.data(), matrix.data(), kEntries, context.team));
    step_seconds.push_back(seconds_for([&] { iterate.advance(2); }) / 2);
    shares.push_back(kBytesPerStep / step_seconds.back() / stream_rates.back());
  }
  check_against_reference(iterate.potentials(), cost, problem, kRho, context);
  std::cout << std::fixed << std::setprecision(1) << "| " << precision << " | " << threads << " | "
            << 1e3 * median(step_seconds) << " | " << kBytesPerStep / median(step_seconds) / 1e9
            << " | " << median(stream_rates) / 1e9 << " | " << std::lround(100 * median(shares))
            << "% |\n"
            << std::flush;
}

}  // namespace
}  // namespace longgrain::ot

int main() try {
  std::cout << "| precision | threads | step, ms | step, GB/s | streaming, GB/s | share |\n"
               "| --- | --- | --- | --- | --- | --- |\n";
  for (const int threads : {longgrain::available_cores(), 1}) {
    longgrain::ot::measure<float>("float32", threads);
    longgrain::ot::measure<double>("float64", threads);
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
