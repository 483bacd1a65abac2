#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <vector>

#include "base/isa.hpp"
#include "base/scramble.hpp"
#include "sgd/factor/kernels/kernels.hpp"

LONGGRAIN_DECLARE_FACTOR_KERNELS(wide)  // NOLINT(misc-use-internal-linkage)

namespace longgrain::sgd::factor {
namespace {

std::vector<Kernels> fast_kernels() {
  std::vector<Kernels> variants{wide::factor_kernels()};
  for (const Isa isa : supported_isas()) {
    if (isa != Isa::kReference) variants.push_back(kernels_for(isa));
  }
  return variants;
}

std::vector<float> random_floats(Index count, std::uint64_t seed) {
  std::vector<float> values(count);
  std::uint64_t key = scramble(seed);
  for (float& value : values) value = static_cast<float>(scrambled_fraction(key++) - 0.5);
  return values;
}

void expect_close(const std::vector<float>& found, const std::vector<float>& wanted) {
  ASSERT_EQ(found.size(), wanted.size());
  for (std::size_t at = 0; at < found.size(); ++at) ASSERT_NEAR(found[at], wanted[at], 1e-5) << at;
}

// So few rows that a rating often shares one with the last.
struct Problem {
  static constexpr int kUsers = 4, kItems = 6;

  Problem(Index row_floats, Index count)
      : stride(row_floats), factors(random_floats((kUsers + kItems) * stride, 1)) {
    for (const float x : random_floats(kUsers + kItems, 2)) {
      rows.push_back({x, 0.1F + (x / 10), 0.9F + (x / 10), 0.05F - (x / 20), 0.95F - (x / 20)});
    }
    for (const float value : random_floats(count, 3)) {
      const std::uint64_t key = 2 * entries.size();
      entries.push_back({static_cast<int>(scrambled_below(key, kUsers)),
                         static_cast<int>(scrambled_below(key + 1, kItems)), value});
    }
  }

  Tables tables() {
    return {rows.data(), rows.data() + kUsers, factors.data(), factors.data() + (kUsers * stride),
            stride};
  }

  std::vector<float> after_steps(const Kernels& kernels) && {
    kernels.step(tables(), entries.data(), std::ssize(entries));
    for (const Row& row : rows) factors.push_back(row.bias);
    return factors;
  }

  double squared_error(const Kernels& kernels) {
    return kernels.squared_error(tables(), entries.data(), std::ssize(entries), -0.4F, 0.3F);
  }

  Index stride;
  std::vector<float> factors;
  std::vector<Row> rows;
  std::vector<Entry> entries;
};

TEST(FactorKernels, StepsAndErrorsMatchTheReference) {
  const Kernels plain = kernels_for(Isa::kReference);
  for (const Kernels& kernels : fast_kernels()) {
    for (const Index stride : {0, 16, 32, 48, 144}) {
      for (const Index count : {0, 1, 2, 12, 13, 60}) {
        SCOPED_TRACE(testing::Message() << "stride " << stride << ", count " << count);
        Problem problem(stride, count);
        EXPECT_NEAR(problem.squared_error(kernels), problem.squared_error(plain), 1e-4);
        expect_close(Problem(problem).after_steps(kernels), Problem(problem).after_steps(plain));
      }
    }
  }
}

TEST(FactorKernels, ClippingDoesNotHideNan) {
  Problem problem(16, 60);
  problem.factors[0] = std::numeric_limits<float>::quiet_NaN();
  for (const Kernels& kernels : fast_kernels()) {
    EXPECT_TRUE(std::isnan(problem.squared_error(kernels)));
  }
}

TEST(FactorKernels, ProductsMatchTheReferenceAtEveryTail) {
  for (Index rank = 0; rank <= 35; ++rank) {
    const auto products = [&](const Kernels& kernels) {
      std::vector<float> out(3, 9);
      kernels.products(random_floats(rank, 1).data(), random_floats(3 * rank, 2).data(), 3, rank,
                       out.data());
      return out;
    };
    for (const Kernels& kernels : fast_kernels()) {
      expect_close(products(kernels), products(kernels_for(Isa::kReference)));
    }
  }
}

}  // namespace
}  // namespace longgrain::sgd::factor
