// The dense DROT step beside plain streaming loops over the same amount of memory.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstring>
#include <exception>
#include <iomanip>
#include <iostream>
#include <stdexcept>
#include <vector>

#include "base/scramble.hpp"
#include "ot/drot/cpu_dense_iterate.hpp"
#include "ot/potentials.hpp"

namespace longgrain::ot {
namespace {

constexpr Index kSide = 8192;
constexpr Index kEntries = kSide * kSide;
constexpr int kRounds = 15;

template <class Work>
double seconds_for(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

// The best of a copy, a scaling in place and an update in place, in bytes read and written a
// second.
template <class T>
double streaming_bandwidth(T* x, const T* c, Team& team) {
  const auto rate = [&](int words, const auto& loop) {
    const double seconds = seconds_for([&] {
      team.run(team.size(), [&](int part) { loop(Range{0, kEntries}.piece(part, team.size())); });
    });
    return words * static_cast<double>(kEntries * sizeof(T)) / seconds;
  };
  const auto copy = [=](Range own) {
    std::memcpy(x + own.begin, c + own.begin, own.size() * sizeof(T));
  };
  const auto scale = [=](Range own) {
    for (Index at = own.begin; at < own.end; ++at) x[at] *= T{0.5};
  };
  const auto update = [=](Range own) {
    for (Index at = own.begin; at < own.end; ++at) x[at] += T{0.5} * c[at];
  };
  return std::max({rate(2, copy), rate(2, scale), rate(3, update)});
}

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
    stream_rates.push_back(streaming_bandwidth(scratch.data(), matrix.data(), context.team));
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
