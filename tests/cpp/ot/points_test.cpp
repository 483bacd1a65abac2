#include "longgrain/ot/points.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "fixtures.hpp"
#include "ot/kernels/variants.hpp"
#include "ot/points/distance.hpp"
#include "ot/points/point_tree.hpp"

LONGGRAIN_DECLARE_OT_KERNELS(wide)  // NOLINT(misc-use-internal-linkage)

namespace longgrain::ot {
namespace {

constexpr int kWanted = 5;

struct Found {
  double lowest = 0;
  std::vector<double> keys;
  std::vector<std::pair<Node, double>> listed;

  bool operator==(const Found&) const = default;
};

Found find(const TreeKernels& kernels, const PointTree& tree, std::span<const double> point) {
  Found found{.keys = std::vector<double>(kWanted)};
  std::vector<Node> partners(kWanted);
  const TreeFinds finds = kernels.search(tree.view(), {point.data(), 0.3, 1e9, kWanted, true, 0, 0,
                                                       partners.data(), found.keys.data()});
  found.lowest = finds.lowest;
  found.keys.resize(finds.count);
  const auto append = [](void* state, Node partner, double cost) {
    static_cast<Found*>(state)->listed.emplace_back(partner, cost);
  };
  kernels.list(tree.view(), point.data(), std::min(finds.lowest, 1e9) + 0.05, append, &found);
  return found;
}

// Steep and bent, as between clouds that lie apart, with noise and some absent points.
std::vector<double> steep_potentials(const Cloud& cloud) {
  std::vector<double> potentials = random_values(cloud.size(), 5, 0, 0.01);
  for (Index point = 0; point < cloud.size(); ++point) {
    const double along = std::reduce(cloud[point].begin(), cloud[point].end());
    potentials[point] =
        point % 7 == 3 ? kAbsent : potentials[point] - (0.9 * along) + (std::sin(along) / 9);
  }
  return potentials;
}

TEST(PointTree, EverySearchFindsWhatLookingAtAllPointsFinds) {
  std::vector<std::pair<std::string, TreeKernels>> variants{{"wide", wide::tree_kernels()}};
  for (const Isa isa : supported_isas())
    variants.emplace_back(to_string(isa), tree_kernels_for(isa));
  const Controls controls{.threads = 1};
  Context context(controls);
  for (const Norm norm : {Norm::kSquared, Norm::kEuclidean, Norm::kCityblock, Norm::kChebyshev}) {
    for (const Index dimensions : {1, 2, 3, 5, 9}) {
      for (const Index size : {1, 16, 17, 128, 129, 1100}) {
        const Cloud cloud{dimensions, random_values(size * dimensions, size)};
        PointTree tree(cloud.subset(spatial_order(cloud, std::vector<double>(size, 1))), norm);
        tree.set_potentials(steep_potentials(tree.cloud()), context);
        const Cloud queries{dimensions, random_values(8 * dimensions, 2, -0.5, 2)};
        for (Index query = 0; query < queries.size(); ++query) {
          const Found expected = find(reference::tree_kernels(), tree, queries[query]);
          for (const auto& [name, kernels] : variants) {
            ASSERT_EQ(find(kernels, tree, queries[query]), expected)
                << name << ", " << size << " points";
          }
        }
      }
    }
  }
}

// Every point ties for a query that lies beyond the cloud, along the line.
TEST(PointTree, ASearchThatSettlesStillGivesALowerBound) {
  constexpr Index kSize = 20'000;
  const Controls controls{.threads = 1};
  Context context(controls);
  Cloud line{2, {}};
  for (const double along : random_values(kSize, 1)) {
    line.coordinates.insert(line.coordinates.end(), {along, 2 * along});
  }
  const std::vector<double> beyond{-3, -6};
  for (const Norm norm : {Norm::kEuclidean, Norm::kCityblock, Norm::kChebyshev}) {
    PointTree tree(line.subset(spatial_order(line, std::vector<double>(kSize, 1))), norm);
    for (const double noise : {0.0, 1e-3}) {
      std::vector<double> potentials = random_values(kSize, 2);
      for (Index at = 0; at < kSize; ++at) {
        potentials[at] = (noise * potentials[at]) + distance(norm, beyond, tree.cloud()[at].data());
      }
      tree.set_potentials(potentials, context);
      for (const Isa isa : supported_isas()) {
        if (isa == Isa::kReference) continue;
        const auto lowest = [&](const TreeKernels& kernels, bool hurried) {
          const TreeQuery query{.point = beyond.data(), .wants_lowest = true, .hurried = hurried};
          return kernels.search(tree.view(), query).lowest;
        };
        const double exact = lowest(reference::tree_kernels(), false);
        const double patient = lowest(tree_kernels_for(isa), false);
        EXPECT_LE(patient, exact);
        EXPECT_GT(patient, exact - 1e-12);
        EXPECT_TRUE(norm != Norm::kEuclidean || (patient < exact) == (noise == 0))
            << "it settles among ties, and only there";
        EXPECT_LE(lowest(tree_kernels_for(isa), true), patient);
      }
    }
  }
}

TEST(SolvePoints, ThreadedSolveEqualsThatOfTheMatrix) {
  constexpr Index kRows = 2100;
  constexpr Index kColumns = 300;
  const Cloud x{2, random_values(2 * kRows, 1)};
  const Cloud y{2, random_values(2 * kColumns, 2, 1, 3)};
  std::vector<double> cost;
  for (Index i = 0; i < kRows; ++i) {
    for (Index j = 0; j < kColumns; ++j)
      cost.push_back(distance(Norm::kSquared, x[i], y[j].data()));
  }
  const Result result = solve_points(row_major(x.coordinates.data(), kRows, 2),
                                     row_major(y.coordinates.data(), kColumns, 2), {}, {},
                                     Metric::kSqEuclidean, {{.threads = 2}});
  EXPECT_EQ(result.summary.status, Status::kOptimal);
  EXPECT_EQ(result.summary.threads, 2);
  EXPECT_NEAR(result.value, solve(row_major(cost.data(), kRows, kColumns)).value, 1e-11);
}

TEST(SolvePoints, RefusesWhatItCannotSolve) {
  const std::vector<double> values{0, 0, 1, std::nan("")};
  const MatrixView<double> origin = row_major(values.data(), 1, 2);
  Options capped;
  capped.reg = {Capacity{row_major(values.data() + 2, 1, 1)}};
  EXPECT_THROW((void)solve_points(origin, row_major(values.data(), 2, 2)), std::invalid_argument);
  EXPECT_THROW((void)solve_points(origin, row_major(values.data(), 2, 1)), std::invalid_argument);
  EXPECT_THROW((void)solve_points(origin, origin, {}, {}, Metric::kCosine), std::invalid_argument);
  EXPECT_THROW((void)solve_points(origin, origin, {}, {}, Metric::kEuclidean, capped),
               std::invalid_argument);
  EXPECT_THROW((void)parse_metric("manhattan"), std::invalid_argument);
}

}  // namespace
}  // namespace longgrain::ot
