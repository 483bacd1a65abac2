#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "base/blas.hpp"
#include "fixtures.hpp"
#include "ot/points/distance.hpp"
#include "ot/tiles/distance_tiles.hpp"
#include "ot/tiles/kernels/kernels.hpp"

LONGGRAIN_DECLARE_TILE_KERNELS(wide)  // NOLINT(misc-use-internal-linkage)

namespace longgrain::ot {
namespace {

using Values = std::vector<double>;

constexpr std::array kNorms{Norm::kSquared, Norm::kEuclidean, Norm::kCityblock, Norm::kChebyshev};

// Fortran's c = a' b, so that products are tested in a build that has no BLAS too.
template <class T>
void plain_gemm(const char* /*transpose_a*/, const char* /*transpose_b*/, const Index* m,
                const Index* n, const Index* k, const T* /*alpha*/, const T* a,
                const Index* a_stride, const T* b, const Index* b_stride, const T* /*beta*/, T* c,
                const Index* c_stride) {
  for (Index j = 0; j < *n; ++j) {
    for (Index i = 0; i < *m; ++i) {
      const T* left = a + (i * *a_stride);
      c[(j * *c_stride) + i] = std::inner_product(left, left + *k, b + (j * *b_stride), T{0});
    }
  }
}

// Runs the test with no BLAS, with the plain one, and with the build's own if it has one.
template <class Test>
void with_each_blas(const Test& test) {
  static const Blas none;
  static const Blas plain{reinterpret_cast<Blas::Routine>(plain_gemm<float>),
                          reinterpret_cast<Blas::Routine>(plain_gemm<double>), true};
  const Blas& own = lend_blas(none);
  test();
  lend_blas(plain);
  test();
  lend_blas(own);
  if (own.sgemm != nullptr) test();
}

// Expects run(kernels, length) to give just the reference's numbers, at every tail length.
template <class Run>
void expect_as_reference(const Run& run) {
  std::vector<tiles::Kernels> variants{wide::tile_kernels()};
  for (const Isa isa : supported_isas()) variants.push_back(tiles::kernels_for(isa));
  for (Index length = 1; length <= 140; ++length) {
    const Values expected = run(reference::tile_kernels(), length);
    for (std::size_t variant = 0; variant < variants.size(); ++variant) {
      ASSERT_EQ(run(variants[variant], length), expected) << variant << ", length " << length;
    }
  }
}

TEST(TileKernels, DirectDistancesMatchAndStayInTheirTile) {
  for (const Norm norm : kNorms) {
    expect_as_reference([norm](const tiles::Kernels& kernels, Index n) {
      const Index dimensions = 1 + (n % 5 * n % 23);
      const Index first = n * 7 % 11;
      const Index rows = 1 + (n % 6);
      const Cloud x{dimensions, random_values(rows * dimensions, 1)};
      const Values panels =
          random_values(ceil_div(first + n, tiles::kPanel) * tiles::kPanel * dimensions, 2);
      std::vector<const double*> points(rows);
      for (Index r = 0; r < rows; ++r) points[r] = x[r].data();
      Values tile((rows * (n + 1)) - 1, -1);
      kernels.direct({norm, dimensions, points.data(), rows, panels.data(), first, first + n,
                      tile.data(), n + 1});
      return tile;
    });
  }
}

TEST(TileKernels, ExpansionsMatchAndReportCancellation) {
  expect_as_reference([](const tiles::Kernels& kernels, Index n) {
    const Values squares = random_values(n, 1, 1, 2);
    Values row = random_values(n, 2);
    Values cancelling = row;
    cancelling[n * 5 / 6] = (1 + squares[n * 5 / 6]) / 2.001;
    EXPECT_FALSE(kernels.expand({cancelling.data(), n, 1, squares.data(), n % 3 == 0}));
    EXPECT_TRUE(kernels.expand({row.data(), n, 2, squares.data(), n % 3 == 0}));
    return row;
  });
}

TEST(TileKernels, ScreeningsMatch) {
  expect_as_reference([](const tiles::Kernels& kernels, Index n) {
    const Values terms = random_values(n, 1);
    const Values radii = random_values(n, 2);
    const Values wide = random_values(n, 3);
    const std::vector<float> products(wide.begin(), wide.end());
    Values lower(n);
    kernels.screen(
        {products.data(), n, 2, 0.7, terms.data(), 0.1, radii.data(), n % 3 == 0, lower.data()});
    return lower;
  });
}

TEST(TileKernels, SiftingsMatch) {
  for (const double bar : {-kInfinity, -0.8, 0.0, kInfinity}) {
    expect_as_reference([bar](const tiles::Kernels& kernels, Index n) {
      Values potentials = random_values(n, 1);
      potentials[n / 2] = kAbsent;
      std::vector<Node> places(n);
      const auto [count, rest] =
          kernels.sift(random_values(n, 2).data(), potentials.data(), n, bar, places.data());
      Values found(places.begin(), places.begin() + count);
      found.push_back(rest);
      return found;
    });
  }
}

TEST(DistanceTiles, HaveTwelveDigitsFarFromTheOriginAndBetweenNearPoints) {
  const Range rows{3, 140};
  const Range columns{5, 290};
  const Index stride = columns.size() + 2;
  with_each_blas([&] {
    for (const Norm norm : kNorms) {
      for (const Index dimensions : {2, 19}) {
        CloudPair clouds{{dimensions, random_values(140 * dimensions, 1, 1e4, 1e4 + 1)},
                         {dimensions, random_values(290 * dimensions, 2, 1e4, 1e4 + 1)},
                         norm};
        for (Index at = 0; at < 40 * dimensions; ++at) {
          clouds.y.coordinates[at] = clouds.x.coordinates[at] + (at < 20 * dimensions ? 0 : 1e-7);
        }
        Values tile(rows.size() * stride);
        DistanceTiles(clouds, select_isa()).fill(rows, columns, tile.data(), stride);
        for (Index i = rows.begin; i < rows.end; ++i) {
          for (Index j = columns.begin; j < columns.end; ++j) {
            const double expected = distance(norm, clouds.x[i], clouds.y[j].data());
            ASSERT_NEAR(tile[((i - rows.begin) * stride) + j - columns.begin], expected,
                        1e-12 * expected);
          }
        }
      }
    }
  });
}

}  // namespace
}  // namespace longgrain::ot
