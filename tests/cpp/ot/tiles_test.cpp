#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <memory>
#include <numeric>
#include <utility>
#include <vector>

#include "base/blas.hpp"
#include "fixtures.hpp"
#include "longgrain/base/errors.hpp"
#include "ot/cost/passes.hpp"
#include "ot/points/distance.hpp"
#include "ot/tiles/distance_tiles.hpp"
#include "ot/tiles/kernels/kernels.hpp"
#include "ot/tiles/screen.hpp"
#include "ot/tiles/tiled_cost.hpp"

LONGGRAIN_DECLARE_TILE_KERNELS(wide)  // NOLINT(misc-use-internal-linkage)

namespace longgrain::ot {
namespace {

using Values = std::vector<double>;

constexpr std::array kNorms{Norm::kSquared, Norm::kEuclidean, Norm::kCityblock, Norm::kChebyshev};

// Fortran's c = a b, so that products are tested in a build that has no BLAS too.
template <class T>
void plain_gemm(const char* /*transpose_a*/, const char* /*transpose_b*/, const Index* m,
                const Index* n, const Index* k, const T* /*alpha*/, const T* a,
                const Index* a_stride, const T* b, const Index* b_stride, const T* /*beta*/, T* c,
                const Index* c_stride) {
  for (Index j = 0; j < *n; ++j) {
    for (Index i = 0; i < *m; ++i) {
      T sum = 0;
      for (Index l = 0; l < *k; ++l) sum += a[(l * *a_stride) + i] * b[(j * *b_stride) + l];
      c[(j * *c_stride) + i] = sum;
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

constexpr Index kDimensions = kFewestBlasDimensions + 1;

// Plain clouds, and those that float32 or an expanded square would get wrong.
std::vector<CloudPair> hard_clouds(Index rows, Index columns, Norm norm) {
  const auto cloud = [](Index size, std::uint64_t seed, double low, double high) {
    return Cloud{kDimensions, random_values(size * kDimensions, seed, low, high)};
  };
  std::vector<CloudPair> pairs;
  for (const auto& [x_low, x_high, y_low, y_high] :
       {std::array{0.0, 1.0, 0.0, 1.0}, std::array{1e9, 1e9 + 1, 1e9, 1e9 + 1},
        std::array{0.0, 1.0, 1e7, 1e7 + 1}, std::array{0.0, 1e-160, 0.0, 1e-160},
        std::array{-1e130, 1e130, 0.0, 1e130}, std::array{0.0, 1e-30, 0.0, 1e30}}) {
    pairs.push_back({cloud(rows, 1, x_low, x_high), cloud(columns, 2, y_low, y_high), norm});
  }
  CloudPair outliers = pairs[0];
  outliers.x.coordinates[3] = 1e40;
  outliers.y.coordinates.back() = -1e12;
  CloudPair binary = pairs[0];
  for (Cloud* side : {&binary.x, &binary.y}) {
    for (double& coordinate : side->coordinates) coordinate = std::round(coordinate);
  }
  pairs.insert(pairs.end(), {outliers, binary});
  return pairs;
}

TEST(Screen, BoundsEveryDistanceFromBelowAndPlainOnesClosely) {
  const Controls controls{.threads = 1};
  Context context(controls);
  double slack = 1e-5;
  for (const CloudPair& clouds : hard_clouds(90, 110, Norm::kSquared)) {
    const auto [x, y] = tiles::make_screens(clouds, context);
    for (Index i = 0; i < clouds.x.size(); ++i) {
      for (Index j = 0; j < clouds.y.size(); ++j) {
        const float product = std::inner_product(x[i].begin(), x[i].end(), y[j].begin(), 0.0F);
        const double lower =
            x.terms[i] + y.terms[j] - (x.radii[i] * y.radii[j]) - (2 * x.unit * y.unit * product);
        const double exact = distance(Norm::kSquared, clouds.x[i], clouds.y[j].data());
        ASSERT_LE(lower, exact);
        ASSERT_GT(lower, exact - slack);
      }
    }
    slack = kInfinity;
  }
}

// A tiled cost, and the matrix that it must be the same as.
class Twins {
 public:
  Twins(const CloudPair& clouds, int threads)
      : controls_{.threads = threads},
        context_(controls_),
        tiled_(make_tiled_cost(clouds, context_)),
        matrix_(matrix_of(clouds)),
        dense_(row_major(matrix_.data(), clouds.x.size(), clouds.y.size()), Values(clouds.x.size()),
               context_.isa) {}

  // Passes of every kind, with potentials that creep, jump, and lose and regain nodes.
  void expect_same_passes(int rounds) {
    Potentials now{{}, Values(dense_.columns())};
    now.u = row_transform(dense_, now.v, context_);
    now.v = column_transform(dense_, now.u, context_);
    const double scale = std::abs(matrix_[matrix_.size() / 2] - matrix_[(matrix_.size() / 2) + 1]);
    for (int round = 0; round < rounds && !testing::Test::HasFailure(); ++round) {
      Potentials used;
      const double step = scale * (round % 5 == 4 ? 1 : 0.02);
      used.u = move(now.u, step, round, round % 6 == 0 ? 4 : 1);
      used.v = move(now.v, step, ~round, round % 7 == 0 ? 3 : 1);
      EXPECT_EQ(column_transform(*tiled_, used.u, context_),
                column_transform(dense_, used.u, context_));
      expect_same_prices(used, round % 2 == 0 ? kLargestCost : scale / 8);
      if (round % 3 == 1) continue;
      const Values lowest = row_transform(dense_, used.v, context_);
      EXPECT_EQ(row_transform(*tiled_, used.v, context_), lowest);
      expect_same_lists(lowest, used.v, scale * (round % 2 == 0 ? 0.05 : 1));
    }
  }

  // A first pass with no column at all, and then one in which only the rows are mostly present.
  void expect_same_with_few_columns() {
    Potentials potentials{Values(dense_.rows()), Values(dense_.columns(), kAbsent)};
    EXPECT_EQ(row_transform(*tiled_, potentials.v, context_), Values(dense_.rows(), kInfinity));
    std::fill_n(potentials.v.begin(), dense_.columns() / 3, 0.5);
    expect_same_prices(potentials, kLargestCost);
  }

 private:
  static Values matrix_of(const CloudPair& clouds) {
    Values matrix;
    for (Index i = 0; i < clouds.x.size(); ++i) {
      for (Index j = 0; j < clouds.y.size(); ++j) {
        matrix.push_back(distance(clouds.norm, clouds.x[i], clouds.y[j].data()));
      }
    }
    return matrix;
  }

  // Returns the new potentials, with only one node in `period` present.
  static Values move(Values& potentials, double step, int seed, Index period) {
    const Values steps = random_values(std::ssize(potentials), seed, -step, step);
    Values present(potentials.size(), kAbsent);
    for (Index node = 0; node < std::ssize(potentials); ++node) {
      potentials[node] += steps[node];
      if (node % period == 0) present[node] = potentials[node];
    }
    return present;
  }

  // Ties may be broken either way, and lists rank to seven digits. So this compares sorted keys.
  void expect_same_prices(const Potentials& potentials, double limit) {
    const PricingRequest request{.per_row = 5, .per_column = 3, .limit = limit};
    Priced found = price(*tiled_, potentials, request, context_);
    Priced expected = price(dense_, potentials, request, context_);
    EXPECT_EQ(found.row_transform, expected.row_transform);
    tiled_->gather(found.arcs);
    dense_.gather(expected.arcs);
    double rounding = 0;  // A column's search subtracts the potentials in the other order.
    for (const Values* side : {&potentials.u, &potentials.v}) {
      for (const double potential : *side) {
        if (potential != kAbsent) rounding = std::max(rounding, 8 * kEpsilon * std::abs(potential));
      }
    }
    ASSERT_EQ(found.arcs.size(), expected.arcs.size());
    for (std::size_t at = 0; at < found.arcs.size(); ++at) {
      const Arc& arc = found.arcs[at];
      const double key = expected.arcs[at].reduced_cost(potentials);
      ASSERT_EQ(arc.cost, dense_.matrix()(arc.row, arc.column));
      ASSERT_NEAR(arc.reduced_cost(potentials), key, (1e-6 * std::abs(key)) + rounding + 1e-300);
    }
  }

  void expect_same_lists(Values u, const Values& v, double height) {
    for (double& bar : u) bar += height;
    const ListedPairs found = list_below(*tiled_, u, v, context_);
    const ListedPairs expected = list_below(dense_, u, v, context_);
    for (Index i = 0; i < dense_.rows(); ++i) {
      ASSERT_TRUE(std::ranges::equal(found.row(i).columns, expected.row(i).columns)) << i;
      ASSERT_TRUE(std::ranges::equal(found.row(i).costs, expected.row(i).costs)) << i;
    }
  }

  Controls controls_;
  Context context_;
  std::unique_ptr<CostSource> tiled_;
  Values matrix_;
  DenseCost<double> dense_;
};

TEST(TiledCost, EveryPassEqualsThatOfTheMatrixOnHardClouds) {
  with_each_blas([] {
    for (const Norm norm : kNorms) {
      int kind = 0;
      for (const CloudPair& clouds : hard_clouds(40, 300, norm)) {
        SCOPED_TRACE(testing::Message()
                     << "norm " << static_cast<int>(norm) << ", kind " << kind++);
        Twins(clouds, 1).expect_same_passes(5);
      }
    }
  });
}

TEST(TiledCost, StaysRightOverManyPassesAndOnThinShapes) {
  with_each_blas([] {
    for (const auto& [rows, columns] : {std::pair{150, 700}, {1, 600}, {4200, 3}}) {
      Twins(hard_clouds(rows, columns, Norm::kSquared)[0], 1).expect_same_passes(20);
    }
  });
}

TEST(TiledCost, MostColumnsMayBeAbsentFromTheStart) {
  with_each_blas(
      [] { Twins(hard_clouds(90, 200, Norm::kSquared)[0], 1).expect_same_with_few_columns(); });
}

TEST(TiledCost, ThreadedPassesEqualThoseOfTheMatrix) {
  with_each_blas([] { Twins(hard_clouds(600, 530, Norm::kSquared)[0], 3).expect_same_passes(3); });
}

TEST(TiledCost, ThreadedPassNoticesCancellationWithinABlock) {
  Controls controls{.threads = 2};
  controls.cancelled = [] { return true; };
  Context context(controls);
  const auto cost = make_tiled_cost(hard_clouds(600, 530, Norm::kCityblock)[0], context);
  const Values v(530);
  EXPECT_THROW(cost->prepare({Pass::kRowTransform, {}, v}, context), Cancelled);
}

TEST(TiledCost, CoarseProblemsKeepTheMassAndTheCosts) {
  const Controls controls{.threads = 1};
  Context context(controls);
  const CloudPair clouds = hard_clouds(100, 9, Norm::kEuclidean)[0];
  Values a = random_weights(100, 1);
  a[98] += std::exchange(a[99], 0);
  const CoarseProblem coarse =
      make_tiled_cost(clouds, context)->coarsen(a, random_weights(9, 2), 25, 8, context);
  ASSERT_EQ(coarse.cost->rows(), 25);
  ASSERT_EQ(coarse.cost->columns(), 8);
  EXPECT_NEAR(std::reduce(coarse.rows.masses.begin(), coarse.rows.masses.end()), 1, 1e-14);
  EXPECT_EQ(std::ranges::count(coarse.rows.representatives, 99), 0);
  std::array arcs{Arc{.row = 24, .column = 3}};
  coarse.cost->gather(arcs);
  EXPECT_EQ(arcs[0].cost, distance(Norm::kEuclidean, clouds.x[coarse.rows.representatives[24]],
                                   clouds.y[coarse.columns.representatives[3]].data()));
}

}  // namespace
}  // namespace longgrain::ot
