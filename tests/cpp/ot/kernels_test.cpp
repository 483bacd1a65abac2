// Every SIMD variant against the reference, at every tail length. Arrays are exactly as long as
// they need be, so that the address sanitizer sees any overrun.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "base/isa.hpp"
#include "fixtures.hpp"
#include "ot/kernels/variants.hpp"

LONGGRAIN_DECLARE_OT_KERNELS(wide)  // NOLINT(misc-use-internal-linkage)

namespace longgrain::ot {
namespace {

constexpr Index kLongest = (2 * kChunk) + 17;

template <class T>
class SimdKernels : public testing::Test {
 protected:
  // Calls check(kernels, columns) for each variant and length.
  template <class Check>
  void for_every_variant(const Check& check) {
    std::vector<std::pair<std::string, Kernels<T>>> variants{{"wide", wide::ot_kernels<T>()}};
    for (const Isa isa : supported_isas()) {
      if (isa != Isa::kReference) variants.emplace_back(to_string(isa), kernels_for<T>(isa));
    }
    for (const auto& [name, kernels] : variants) {
      for (Index columns = 1; columns <= kLongest && !HasFailure(); ++columns) {
        SCOPED_TRACE(name + ", length " + std::to_string(columns));
        check(kernels, columns);
      }
    }
  }
};

using Precisions = testing::Types<float, double>;
TYPED_TEST_SUITE(SimdKernels, Precisions);

template <class T>
Kernels<T> oracle() {
  return kernels_for<T>(Isa::kReference);
}

// With some forbidden pairs among them.
template <class T>
std::vector<T> random_costs(Index count) {
  std::vector<T> costs = random_values<T>(count, count, -1, 1);
  for (Index at = 3; at < count; at += 11) costs[at] = std::numeric_limits<T>::infinity();
  return costs;
}

// With some absent columns among them.
std::vector<double> random_potentials(Index count) {
  std::vector<double> potentials = random_values(count, 7, -1, 1);
  for (Index at = 3; at < count; at += 7) potentials[at] = kAbsent;
  return potentials;
}

// Sums are taken in another order.
template <class T>
void expect_same_sums(const std::vector<T>& sums, const std::vector<T>& expected) {
  for (std::size_t at = 0; at < sums.size(); ++at) {
    EXPECT_NEAR(sums[at], expected[at],
                64 * std::numeric_limits<T>::epsilon() * (1 + expected[at]));
  }
}

TYPED_TEST(SimdKernels, ScanFindsTheMinimaAndEveryNan) {
  using T = TypeParam;
  this->for_every_variant([](const Kernels<T>& kernels, Index columns) {
    std::vector<T> row = random_costs<T>(columns);
    const RowScan expected = oracle<T>().scan_row(row.data(), columns);
    EXPECT_EQ(kernels.scan_row(row.data(), columns).lowest, expected.lowest);
    EXPECT_EQ(kernels.scan_row(row.data(), columns).least_magnitude, expected.least_magnitude);
    for (T& entry : row) {
      const T kept = std::exchange(entry, std::numeric_limits<T>::quiet_NaN());
      EXPECT_TRUE(std::isnan(kernels.scan_row(row.data(), columns).lowest));
      EXPECT_TRUE(std::isnan(oracle<T>().scan_row(row.data(), columns).lowest));
      entry = kept;
    }
  });
}

TYPED_TEST(SimdKernels, TransformsMatch) {
  using T = TypeParam;
  this->for_every_variant([](const Kernels<T>& kernels, Index columns) {
    const std::vector<T> costs = random_costs<T>(columns);
    const CostRow<T> row{costs.data(), 0.3, -0.2};
    std::vector<double> v = random_potentials(columns);
    EXPECT_EQ(kernels.transform_row(row, v.data(), columns),
              oracle<T>().transform_row(row, v.data(), columns));
    std::vector<double> expected = v;
    oracle<T>().transform_columns(row, expected.data(), columns);
    kernels.transform_columns(row, v.data(), columns);
    EXPECT_EQ(v, expected);
  });
}

TYPED_TEST(SimdKernels, RelaxationsMatch) {
  using T = TypeParam;
  this->for_every_variant([](const Kernels<T>& kernels, Index columns) {
    const auto relaxed_by = [columns](const Kernels<T>& variant, double tied) {
      const std::vector<T> costs = random_costs<T>(columns);
      std::vector<double> distance = random_values(columns, 6);
      distance.front() = distance.back() = tied;
      std::vector<std::uint64_t> nearest(ceil_div(columns, kChunk));
      const double least =
          variant.relax_row({costs.data(), 0.3, -0.2}, random_potentials(columns).data(),
                            distance.data(), nearest.data(), columns);
      return std::tuple(least, distance, nearest);
    };
    for (const double tied : {-9.0, 9.0})
      EXPECT_EQ(relaxed_by(kernels, tied), relaxed_by(oracle<T>(), tied));
  });
}

template <class T>
auto priced_by(const Kernels<T>& kernels, Index columns) {
  const Index chunks = ceil_div(columns, kChunk);
  const std::vector<T> costs = random_costs<T>(kTileRows * columns);
  const std::vector<double> v = random_potentials(columns);
  const std::vector<double> noise = random_values(columns, 8);
  const std::vector<double> limits = random_values(columns, 9, -2, 0);
  std::vector<double> minima(kTileRows * (1 + chunks));
  std::vector<std::uint64_t> hits(chunks);
  PriceTile<T> tile{{},         columns,       v.data(),      noise.data(),
                    0.1,        limits.data(), minima.data(), &minima[kTileRows],
                    hits.data()};
  for (int r = 0; r < kTileRows; ++r)
    tile.rows[r] = {&costs[r * columns], 0.1 * r, 0.2 - (0.1 * r)};
  kernels.price_tile(tile);
  for (int r = 0; r < kTileRows; ++r) {
    for (Index chunk = 0; chunk < chunks; ++chunk)
      hits.push_back(kernels.keys_below(tile, r, chunk, 0));
  }
  return std::pair(minima, hits);
}

TYPED_TEST(SimdKernels, PricingMatches) {
  using T = TypeParam;
  this->for_every_variant([](const Kernels<T>& kernels, Index columns) {
    EXPECT_EQ(priced_by(kernels, columns), priced_by(oracle<T>(), columns));
  });
}

TYPED_TEST(SimdKernels, ListingsMatch) {
  using T = TypeParam;
  const auto listed_by = [](const Kernels<T>& kernels, Index first, Index last) {
    const std::vector<T> row = random_costs<T>(last);
    std::vector<Node> columns(last - first);
    std::vector<double> costs(last - first);
    const Index count = kernels.list_below({row.data(), 0.3, -0.2}, random_potentials(last).data(),
                                           first, last, columns.data(), costs.data());
    columns.resize(count);
    costs.resize(count);
    return std::pair(columns, costs);
  };
  this->for_every_variant([&](const Kernels<T>& kernels, Index last) {
    EXPECT_EQ(listed_by(kernels, last / 9, last), listed_by(oracle<T>(), last / 9, last));
  });
}

// X, and then its row and column sums, after one or two steps.
template <class T>
auto stepped_by(const Kernels<T>& kernels, Index rows, Index columns, int steps) {
  const std::vector<T> costs = random_costs<T>(rows * columns);
  const std::vector<T> u = random_values<T>(rows, 1, -0.5, 0.5);
  const std::vector<T> v = random_values<T>(columns, 2, -0.5, 0.5);
  const std::vector<T> offsets = random_values<T>(rows, 3);
  std::vector<T> x = random_values<T>(rows * columns, 4);
  std::vector<T> sums(rows + columns, 1);
  for (int step = 0; step < steps; ++step) {
    kernels.dense_step({x.data(), columns, step == 0 ? costs.data() : nullptr, columns, rows,
                        columns, T{0.75}, offsets.data(), u.data(), v.data(), sums.data(),
                        &sums[rows]});
  }
  return std::pair(x, sums);
}

TYPED_TEST(SimdKernels, DenseStepsMatch) {
  using T = TypeParam;
  this->for_every_variant([](const Kernels<T>& kernels, Index columns) {
    for (const Index rows : {1, 2, 4, 7}) {
      for (const int steps : {1, 2}) {
        const auto [x, sums] = stepped_by(kernels, rows, columns, steps);
        const auto [expected_x, expected_sums] = stepped_by(oracle<T>(), rows, columns, steps);
        EXPECT_EQ(x, expected_x);
        expect_same_sums(sums, expected_sums);
      }
    }
  });
}

TYPED_TEST(SimdKernels, DenseRunsMatch) {
  using T = TypeParam;
  const auto run_by = [](const Kernels<T>& kernels, Index count, bool capped) {
    const std::vector<T> costs = random_costs<T>(count);
    const std::vector<T> u = random_values<T>(count, 1, -0.5, 0.5);
    const std::vector<T> capacities = random_values<T>(count, 2);
    std::vector<T> x = random_values<T>(count, 3);
    std::vector<T> row_sums = random_values<T>(count, 4);
    const DenseRun<T> run{x.data(), costs.data(), count,          T{0.75},
                          u.data(), T{0.1},       row_sums.data()};
    const T squares = kernels.clamp_run(run);
    const T sum = kernels.scale_run(run, T{0.6}, capped ? capacities.data() : nullptr);
    return std::pair(std::pair(x, row_sums), std::vector<T>{squares, sum});
  };
  this->for_every_variant([&](const Kernels<T>& kernels, Index count) {
    for (const bool capped : {false, true}) {
      const auto [arrays, sums] = run_by(kernels, count, capped);
      const auto [expected_arrays, expected_sums] = run_by(oracle<T>(), count, capped);
      EXPECT_EQ(arrays, expected_arrays);
      expect_same_sums(sums, expected_sums);
    }
  });
}

// All that one working-set step writes. Slices have heights from `height` down, and the bits
// of `terms` turn on the three kinds of shrinkage.
template <class T>
std::vector<std::vector<T>> sparse_step_by(const Kernels<T>& kernels, Index height,
                                           unsigned terms) {
  constexpr Index kNodes = Index{3} * kSliceWidth;
  std::vector<Index> start{0};
  for (const Index slots : {height, height / 2, Index{0}}) {
    start.push_back(start.back() + (slots * kSliceWidth));
  }
  std::vector<Node> rows(start.back());
  for (Index at = 0; at < start.back(); ++at)
    rows[at] = static_cast<Node>(scrambled_below(at, kNodes));
  std::vector<std::vector<T>> data(16);
  for (int array = 0; array < 16; ++array) {
    data[array] = random_values<T>(array < 5 ? start.back() : kNodes, array);
  }
  const std::vector<T> reach = random_values<T>(kNodes, 21, 0.5, 1);
  const auto nodes = [&](int first) {
    return Nodes<T>{data[first].data(),     data[first + 1].data(), data[first + 2].data(),
                    data[first + 3].data(), data[first + 4].data(), reach.data()};
  };
  const auto halve_first = [](const void*, Index slice, T* image) {
    if (slice == 0) image[0] /= 2;
  };
  // Some entries are clamped to zero, and some groups vanish.
  for (T& cost : data[0]) cost *= 3;
  std::vector<T> links(start.back());
  for (Index at = 0; at < start.back(); ++at) {
    const bool may_join =
        at >= kSliceWidth && at / kSliceWidth != height && links[at - kSliceWidth] != T{kExempt};
    links[at] =
        static_cast<T>(std::min<Index>(scrambled_below(at + 99, may_join ? 8 : 2), kJoinsGroup));
  }
  std::vector<T> capacities = random_values<T>(start.back(), 20);
  for (Index at = 0; at < start.back(); ++at) capacities[at] += links[at] == T{kExempt} ? 9 : 0;
  std::vector<T> scratch(height * kSliceWidth);
  const Shrinkage<T> shrinkage{(terms & 1) != 0 ? T{2} : 0, (terms & 2) != 0 ? T{0.5} : 0,
                               (terms & 4) != 0 ? capacities.data() : nullptr};
  kernels.sparse_step({start.data(), 0, 3, rows.data(), data[0].data(), data[1].data(),
                       data[2].data(), data[3].data(), data[4].data(), height % 2 == 0, T{0.8},
                       data[5].data(), nodes(10), terms != 0 ? links.data() : nullptr, shrinkage,
                       scratch.data(), height % 3 == 0 ? +halve_first : nullptr, nullptr,
                       data[15].data()});
  kernels.step_rows(nodes(5), T{0.8}, data[15].data(), 3, kSliceWidth);
  return data;
}

TYPED_TEST(SimdKernels, SparseStepsMatch) {
  using T = TypeParam;
  this->for_every_variant([](const Kernels<T>& kernels, Index height) {
    for (unsigned terms = 0; terms < 8 && height <= 12; ++terms) {
      EXPECT_EQ(sparse_step_by(kernels, height, terms), sparse_step_by(oracle<T>(), height, terms));
    }
  });
}

}  // namespace
}  // namespace longgrain::ot
