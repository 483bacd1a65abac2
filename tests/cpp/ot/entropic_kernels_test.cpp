// Every SIMD variant against the reference, at every tail length. Arrays are exactly as long as
// they need be, so that the address sanitizer sees any overrun.
#include <gtest/gtest.h>

#include <cmath>
#include <vector>

#include "base/isa.hpp"
#include "fixtures.hpp"
#include "ot/entropic/kernels/kernels.hpp"

LONGGRAIN_DECLARE_ENTROPIC_KERNELS(wide)  // NOLINT(misc-use-internal-linkage)

namespace longgrain::ot::entropic {
namespace {

using Values = std::vector<double>;

// Expects run(kernels, columns) to give the reference's numbers, to `ulps` of each.
template <class Run>
void expect_as_reference(double ulps, const Run& run) {
  std::vector<Kernels> variants{wide::entropic_kernels()};
  for (const Isa isa : supported_isas()) variants.push_back(kernels_for(isa));
  for (Index columns = 1; columns <= 75; ++columns) {
    const Values expected = run(reference::entropic_kernels(), columns);
    for (std::size_t variant = 0; variant < variants.size(); ++variant) {
      const Values found = run(variants[variant], columns);
      ASSERT_EQ(found.size(), expected.size());
      for (std::size_t at = 0; at < found.size(); ++at) {
        if (found[at] == expected[at]) continue;
        ASSERT_NEAR(found[at], expected[at], ulps * kEpsilon * std::abs(expected[at]))
            << "variant " << variant << ", length " << columns << ", number " << at;
      }
    }
  }
}

// With `special` at every seventh place, and then over more than two whole vectors.
Values with_gaps(Values values, double special) {
  for (std::size_t at = 0; at < values.size(); ++at) {
    if (at % 7 == 3 || (at >= 30 && at < 50)) values[at] = special;
  }
  return values;
}

TEST(EntropicKernels, ExponentsMatchAndCancelExactly) {
  expect_as_reference(0, [](const Kernels& kernels, Index n) {
    const Values cost = with_gaps(Values(n, 1e9), kInfinity);
    const Values v = random_values(n, 1, -1e-9, 1e-9);
    const Values shift = random_values(n, 2, -1e-9, 0);
    Values out(n);
    const double peak = kernels.exponents(cost.data(), 1e9, v.data(), shift.data(), out.data(), n);
    EXPECT_EQ(out[0], v[0] + shift[0]);
    out.push_back(peak);
    return out;
  });
}

TEST(EntropicKernels, ExponentialsMatchOverTheWholeRange) {
  for (const double range : {1e-3, 40.0, 1400.0}) {
    expect_as_reference(3, [&](const Kernels& kernels, Index n) {
      Values values = with_gaps(random_values(n, n, -range, range / 2), -kInfinity);
      const double sum = kernels.exponentiate(values.data(), 1e-4, 0.75, kLeastExponent, n);
      values.push_back(sum);
      return values;
    });
  }
}

TEST(EntropicKernels, PeaksMatch) {
  expect_as_reference(0, [](const Kernels& kernels, Index n) {
    Values peaks = random_values(n, 1);
    kernels.raise_peaks(with_gaps(random_values(n, 2), -kInfinity).data(), 0.1, peaks.data(), n);
    return peaks;
  });
}

TEST(EntropicKernels, SelectionMatches) {
  expect_as_reference(0, [](const Kernels& kernels, Index n) {
    Values values = with_gaps(random_values(n, 1), -kInfinity);
    std::vector<Node> places(n);
    const Index count = kernels.select(values.data(), 0.4, places.data(), n);
    values.resize(count);
    values.insert(values.end(), places.begin(), places.begin() + count);
    return values;
  });
}

TEST(EntropicKernels, TotalsMatchNearTheProductPlanAndFarFromIt) {
  for (const double inverse_eps : {1e-3, 0.5, 20.0}) {
    expect_as_reference(1e4, [&](const Kernels& kernels, Index n) {
      const Values cost = random_values(n, 1);
      const Values q = random_values(n, 2);
      Values log_q;
      for (const double share : q) log_q.push_back(std::log(share));
      Values exponents = random_values(n, 3, -1, 1);
      if (inverse_eps > 1) exponents = with_gaps(exponents, -kInfinity);
      const RowTotals totals =
          kernels.measure({exponents.data(), 0.1, inverse_eps, 0.25, std::log(0.25), q.data(),
                           log_q.data(), cost.data(), -1},
                          n);
      return Values{totals.mass, totals.cost, totals.entropy};
    });
  }
}

TEST(EntropicKernels, FloatExponentialsMatchOverTheWholeRange) {
  constexpr double kFloatUlp = 0x1p-23 / kEpsilon;
  for (const double range : {1e-3, 3.0, 110.0, 1e30}) {
    expect_as_reference(2 * kFloatUlp, [&](const Kernels& kernels, Index n) {
      const Values cost = random_values(n, n, 0, range);
      const Values terms = with_gaps(random_values(n, 1, 0, std::min(range, 50.0)), -kInfinity);
      std::vector<float> entries(n);
      kernels.gibbs_floats({cost.data(), 1e-4, terms.data(), 1.5}, entries.data(), n);
      return Values(entries.begin(), entries.end());
    });
  }
}

// Small whole numbers, so that there are ties and zeros, and every sum is exact.
TEST(EntropicKernels, PullsMatch) {
  const auto whole_numbers = [](Index n, std::uint64_t seed, double low) {
    Values values = random_values(n, seed, low, 4);
    for (double& value : values) value = std::floor(value);
    return values;
  };
  for (const auto pull :
       {&Kernels::pull_by_difference, &Kernels::pull_by_sign, &Kernels::pull_by_largest}) {
    expect_as_reference(0, [&](const Kernels& kernels, Index n) {
      Values weights = whole_numbers(kPullRows * n, 1, 0);
      Values sums = whole_numbers(kPullRows + n, 2, 0);
      (kernels.*pull)({weights.data(), whole_numbers(kPullRows * n, 3, 0).data(), n,
                       whole_numbers(kPullRows, 4, 0).data(), whole_numbers(n, 5, -2).data(),
                       sums.data(), &sums[kPullRows]},
                      n);
      sums.insert(sums.end(), weights.begin(), weights.end());
      return sums;
    });
  }
}

template <class T>
Values store_and_multiply(const MatrixKernels<T>& kernels, Index n) {
  constexpr Index kRows = 15;  // One block of each height.
  std::vector<T> matrix(kRows * n);
  const Values factors = random_values(n, 1);
  for (Index i = 0; i < kRows; ++i) {
    const Values row = random_values(n, 2 + i);
    kernels.store({row.data(), 3, factors.data(), 0.2}, &matrix[i * n], n);
  }
  Values dots(kRows);
  Values sums(n, 1);
  kernels.multiply(matrix.data(), kRows, factors.data(), dots.data(), n);
  kernels.accumulate(matrix.data(), kRows, dots.data(), sums.data(), n);
  sums.insert(sums.end(), dots.begin(), dots.end());
  sums.insert(sums.end(), matrix.begin(), matrix.end());
  return sums;
}

TEST(EntropicKernels, ProductsMatchInBothPrecisions) {
  expect_as_reference(
      16, [](const Kernels& all, Index n) { return store_and_multiply(all.floats, n); });
  expect_as_reference(
      16, [](const Kernels& all, Index n) { return store_and_multiply(all.doubles, n); });
}

}  // namespace
}  // namespace longgrain::ot::entropic
