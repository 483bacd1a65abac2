#include "longgrain/train/fused.hpp"

#include <gtest/gtest.h>

#include <array>
#include <bit>
#include <cmath>

#include "base/isa.hpp"
#include "base/scramble.hpp"
#include "longgrain/train/topology.hpp"
#include "rejects.hpp"
#include "train/kernels/kernels.hpp"

LONGGRAIN_DECLARE_TRAIN_KERNELS(wide)  // NOLINT(misc-use-internal-linkage)

namespace longgrain::train {
namespace {

template <class T>
std::vector<T> random_values(Index count, std::uint64_t seed, double low = -1) {
  std::vector<T> values(count);
  for (Index i = 0; i < count; ++i) values[i] = low + (2 * scrambled_fraction(scramble(seed) + i));
  return values;
}

std::vector<Kernels> fast_kernels() {
  std::vector<Kernels> variants{wide::train_kernels()};
  for (const Isa isa : supported_isas()) {
    if (isa != Isa::kReference) variants.push_back(kernels_for(isa));
  }
  return variants;
}

// Runs a pass on arrays of exactly its size, so that the sanitizer sees any access beyond them.
template <class T>
auto run_pass(double (*kernel)(const Pass<T>&), Index count, Update update, int wire) {
  constexpr Index kOffset = 3;
  std::array arrays{random_values<T>(count, 1), random_values<T>(count, 2),
                    random_values<T>(count, 3, 0), random_values<T>(count, 4),
                    random_values<T>(count + kOffset, 5)};
  auto& [x, first, second, mean, exact] = arrays;
  const auto gradient = random_values<T>(count, 6);
  const auto peer = random_values<T>(count + kOffset, 7);
  std::vector<std::uint16_t> rounded(count + kOffset);
  for (Index i = 0; i < std::ssize(rounded); ++i) rounded[i] = 0x3f00 + (scramble(i) % 256);
  const auto rounded_peer = std::vector(rounded.rbegin(), rounded.rend());
  const std::array<Source<T>, 2> sources{
      {{{peer.data(), nullptr}, 0.25, 0.5}, {{nullptr, rounded_peer.data()}, 0.125, 1}}};
  Pass<T> pass{count, x.data(), gradient.data(), first.data(), second.data(), mean.data(), update};
  pass.coefficients = {0.5, T(wire % 2) / 8, 0.1, 0.9, 0.2, 1, 0.8, 0.95, 0.05, 0.99, 1.5, 1e-3,
                       0.3};
  pass.offset = kOffset;
  pass.sources = sources.data();
  pass.source_count = wire < 4 ? std::min(wire, 2) : 1;
  if (wire == 2 || wire == 4) pass.sent.exact = pass.outgoing = exact.data();
  if (wire == 5) pass.sent.exact = exact.data();
  if (wire == 3) pass.sent.rounded = pass.outgoing_rounded = rounded.data();
  const double moved = kernel(pass);
  return std::pair(moved, std::pair(arrays, rounded));
}

template <class T>
void expect_like_reference(double (*Kernels::*kernel)(const Pass<T>&)) {
  for (const Kernels& kernels : fast_kernels()) {
    for (int update = 0; update <= static_cast<int>(Update::kWindowEnd); ++update) {
      for (int wire = 0; wire < 6; ++wire) {
        for (Index count = 1; count <= 35; ++count) {
          const auto run = [&](const Kernels& chosen) {
            return run_pass(chosen.*kernel, count, static_cast<Update>(update), wire);
          };
          const auto [moved, arrays] = run(kernels);
          const auto [expected_moved, expected] = run(kernels_for(Isa::kReference));
          ASSERT_TRUE(arrays == expected) << update << " " << wire << " " << count;
          ASSERT_NEAR(moved, expected_moved, 1e-6 * expected_moved);
        }
      }
    }
  }
}

TEST(FusedKernels, EqualTheReferenceBitForBitOnRaggedSizes) {
  expect_like_reference<float>(&Kernels::pass_float);
  expect_like_reference<double>(&Kernels::pass_double);
}

TEST(FusedKernels, RoundToNearestEvenAndKeepWhatIsNotFinite) {
  std::vector<float> values;
  for (const std::uint32_t bits : {0x3f808000U, 0x3f818000U, 0x3f808001U, 0xff800000U, 0x7f800001U,
                                   0xffffffffU, 0x80000000U}) {
    values.push_back(std::bit_cast<float>(bits));
  }
  std::vector<Kernels> variants = fast_kernels();
  variants.push_back(kernels_for(Isa::kReference));
  for (const Kernels& kernels : variants) {
    std::vector<std::uint16_t> rounded(values.size());
    Pass<float> pass{std::ssize(values), values.data()};
    pass.outgoing_rounded = rounded.data();
    kernels.pass_float(pass);
    EXPECT_EQ(rounded,
              (std::vector<std::uint16_t>{0x3f80, 0x3f82, 0x3f81, 0xff80, 0x7fc0, 0x7fc0, 0x8000}));
  }
}

TEST(FusedStep, RoundedCopiesKeepTheMeanAndUpdatesFarBelowTheirPrecision) {
  constexpr int kWorkers = 5;
  constexpr int kSteps = 40;
  constexpr Index kSize = 50;
  const Topology topology(TopologyKind::kExponential, kWorkers);
  const std::vector<double> gradient(kSize, 1);
  std::vector<std::vector<double>> x;
  std::vector<double> expected(kSize, -kSteps * 1e-9);
  for (int rank = 0; rank < kWorkers; ++rank) {
    x.push_back(random_values<double>(kSize, rank));
    for (Index i = 0; i < kSize; ++i) expected[i] += x[rank][i] / kWorkers;
  }
  std::vector sent(kWorkers, std::vector<Bfloat16>(kSize));
  for (int step = 0; step < kSteps; ++step) {
    const auto received = sent;
    for (int rank = 0; rank < kWorkers; ++rank) {
      const Exchange exchange = topology.exchange(step, rank);
      std::vector<Peer<double>> peers;
      peers.reserve(exchange.weights.size());
      for (std::size_t k = 0; k < exchange.weights.size(); ++k) {
        peers.push_back({received[exchange.receives_from[k]].data(), exchange.weights[k]});
      }
      const std::array slices{Slice<double>{kSize, 0, x[rank].data(), gradient.data()}};
      fused_step(slices, Sgd{1e-9}, {peers, sent[rank].data(), sent[rank].data()});
    }
  }
  for (Index i = 0; i < kSize; ++i) {
    double mean = 0;
    for (const auto& worker : x) mean += worker[i] / kWorkers;
    EXPECT_NEAR(mean, expected[i], 1e-14);
    EXPECT_NEAR(x[0][i], mean, 0.01);
  }
}

TEST(FusedStep, GivesTheSameBitsOnAnyNumberOfThreadsAndHoweverSlicesAreCut) {
  constexpr Index kSize = 400'003;
  const auto gradient = random_values<float>(kSize, 1);
  const auto values = random_values<float>(kSize, 2);
  const auto run = [&](int threads, Index cut) {
    std::array arrays{random_values<float>(kSize, 3), random_values<float>(kSize, 4),
                      random_values<float>(kSize, 5, 0), std::vector<float>(kSize)};
    std::vector<Slice<float>> slices;
    for (Index at = 0; at < kSize; at += cut) {
      slices.push_back({std::min(cut, kSize - at), at, &arrays[0][at], &gradient[at],
                        &arrays[1][at], &arrays[2][at], nullptr, 7});
    }
    const std::array peers{Peer<float>{values.data(), 0.5}};
    const double moved = fused_step(slices, Adam{}, {peers, {}, arrays[3].data()}, {1, threads});
    return std::pair(moved, arrays);
  };
  const auto serial = run(1, kSize);
  EXPECT_TRUE(run(3, kSize) == serial);
  EXPECT_TRUE(run(2, 1001).second == serial.second);
  EXPECT_TRUE(serial.second[0] == serial.second[3]);
  EXPECT_NEAR(serial.first, kSize / 6.0, kSize / 600.0);  // E (q - x)^2 / 4
}

TEST(FusedStep, RefusesBadArgumentsBeforeItWrites) {
  float x = 1;
  const float gradient = 1;
  const Bfloat16 rounded;
  const std::array slices{Slice<float>{1, 0, &x, &gradient}, Slice<float>{1}};
  const auto first = std::span(slices).first(1);
  const std::array peers{Peer<float>{&rounded, 0.5}};
  EXPECT_REJECTS(fused_step(slices, Sgd{}), "slices[1] needs a parameter");
  EXPECT_REJECTS(fused_step(first, Adam{}), "slices[0] needs `first`");
  EXPECT_REJECTS(fused_step(first, Sgd{-1}), "lr is -1");
  EXPECT_REJECTS(fused_step(first, Adam{1, 1}), "beta is 1");
  EXPECT_REJECTS(fused_step(first, Sgd{}, {peers}), "needs the copy that was sent");
  EXPECT_REJECTS(fused_step(first, Sgd{}, {}, {0}), "gradient_scale is 0");
  EXPECT_REJECTS(fused_step(first, Sgd{}, {}, {1, 0}), "threads is 0");
  EXPECT_EQ(x, 1);
}

}  // namespace
}  // namespace longgrain::train
