#include "ot/cuda/points.hpp"

#include <array>
#include <cmath>

#include "clouds.hpp"
#include "harness.hpp"
#include "longgrain/ot/grid.hpp"
#include "ot/cuda/open_stream.hpp"
#include "ot/cuda/point_panels.hpp"
#include "ot/cuda/solve.hpp"
#include "ot/points/cloud_pair.hpp"
#include "ot/points/distance.hpp"

namespace longgrain::testing {
namespace {

using ot::Metric;
using ot::Node;
using ot::cuda::PanelLimits;
using ot::cuda::Panels;
using ot::cuda::Side;

constexpr std::array kMetrics{Metric::kSqEuclidean, Metric::kEuclidean, Metric::kCityblock,
                              Metric::kChebyshev, Metric::kCosine};

struct Bench {
  ot::Options options = on_first_device();
  Context context{options};
  device::Stream stream = ot::cuda::open_stream({});

  template <class T>
  auto panels(MatrixView<T> x, MatrixView<T> y, Metric metric, PanelLimits limits) {
    return ot::cuda::distance_panels(ot::cuda::read_point_pair(x, y, metric, stream, context),
                                     ot::norm_of(metric), limits, stream, context);
  }
};

// By rows, by columns and by pairs.
void check_bits(const Panels<double>& panels, const ot::CloudPair& clouds, device::Stream& stream) {
  const auto expected = [&](Index i, Index j) {
    return ot::distance(clouds.norm, clouds.x[i], clouds.y[j].data());
  };
  for (const Side side : {Side::kRows, Side::kColumns}) {
    Index seen = 0;
    panels.for_each(side, [&](Index first, ot::cuda::Entries<double> panel) {
      const std::vector<double> values = stream.download(panel.data, panel.rows * panel.columns);
      CHECK(first * panel.columns == seen);
      for (Index k = 0; k < panel.rows; ++k) {
        for (Index l = 0; l < panel.columns; ++l, ++seen) {
          CHECK(values[(k * panel.row_stride) + (l * panel.column_stride)] ==
                (side == Side::kRows ? expected(first + k, l) : expected(l, first + k)));
        }
      }
    });
    CHECK(seen == clouds.x.size() * clouds.y.size());
  }
  std::vector<ot::Pair> pairs(150);
  for (Index k = 0; auto& pair : pairs) {
    pair = {static_cast<Node>(k % panels.rows()), static_cast<Node>(7 * k % panels.columns())};
    ++k;
  }
  const auto list = stream.upload(pairs);
  const auto costs = stream.allocate<double>(list.size());
  panels.gather(list.data(), list.size(), costs.data());
  for (Index k = 0; const double cost : stream.download(costs)) {
    CHECK(cost == expected(pairs[k].row, pairs[k].column));
    ++k;
  }
}

DEVICE_TEST(points_have_the_cpus_distances_bit_for_bit) {
  Bench bench;
  for (const Metric metric : kMetrics) {
    for (const auto [m, n, d] : {std::array<Index, 3>{1, 1, 1}, {70, 33, 2}, {31, 64, 35}}) {
      const auto x = normal_table(m, d, 1, 0.0, metric == Metric::kCosine ? 1e200 : 1e100);
      const auto y = normal_table(n, d, 2, 0.0, metric == Metric::kCosine ? 1e-200 : 1e100);
      const ot::CloudPair clouds = ot::read_clouds(x.view(), y.view(), metric);
      for (const PanelLimits limits : {PanelLimits{m * n, 40 * n}, {0, 40 * n}, {0, 9 * n}}) {
        const auto panels = bench.panels(x.view(), y.view(), metric, limits);
        CHECK(panels->whole().has_value() == (limits.whole > 0));
        check_bits(*panels, clouds, bench.stream);
      }
    }
  }
}

DEVICE_TEST(points_are_read_in_place_with_any_strides_and_can_be_chosen_from) {
  Bench bench;
  const auto given = normal_table<float>(17, 45, 3);
  const auto wide = given.widened();
  const auto on_device = bench.stream.upload(given.values);
  const auto backwards = []<class T>(const T* data) {
    return MatrixView<T>{data + 44, 23, 17, -2, 45};
  };
  const std::vector<Node> rows{22, 0, 5};
  const std::vector<Node> columns{44, 3, 3, 9};
  for (const Metric metric : {Metric::kEuclidean, Metric::kCosine}) {
    const auto [x, y, norm] =
        ot::read_clouds(backwards(wide.values.data()), wide.view().transposed(), metric);
    for (const Index whole : {0, 12}) {
      const auto panels = bench.panels(backwards(on_device.data().address()),
                                       given.view().transposed(), metric, {whole, 0});
      check_bits(*panels, {x, y, norm}, bench.stream);
      check_bits(*panels->subset(rows, columns), {x.subset(rows), y.subset(columns), norm},
                 bench.stream);
    }
  }
}

DEVICE_TEST(points_that_are_bad_get_the_cpus_message) {
  const auto check = [](const Table<double>& x, const Table<double>& y, Metric metric) {
    ot::Options options;
    const auto solve = [&] {
      return ot::solve_points(x.view(), y.view(), {}, {}, metric, options);
    };
    const std::string expected = rejection_of(solve);
    options.device = CudaDevice{};
    CHECK(!expected.empty());
    CHECK(rejection_of(solve) == expected);
  };
  const auto good = normal_table(300, 2, 4);
  for (const double value : {std::nan(""), -ot::kInfinity, 1e140}) {
    auto bad = good;
    bad(299, 0) = bad(170, 1) = value;
    check(good, bad, Metric::kCityblock);
    bad(200, 0) = bad(200, 1) = 0;
    check(bad, bad, Metric::kCosine);
  }
  check(good, normal_table(5, 3, 4), Metric::kEuclidean);
  check(good, {0, 2}, Metric::kEuclidean);
}

DEVICE_TEST(points_solve_to_the_cpus_optimum_whole_or_in_panels) {
  for (const Metric metric : kMetrics) {
    const Index dimensions = metric == Metric::kEuclidean ? 1 : 3;
    const auto x = normal_table<float>(45, dimensions, 5);
    const auto y = normal_table<float>(38, dimensions, 6, 1);
    const double optimum =
        ot::solve_points(x.widened().view(), y.widened().view(), {}, {}, metric).value;
    Bench bench;
    for (const ot::Result& result :
         {ot::cuda::solve_points(x.view(), y.view(), {}, {}, metric, bench.options),
          ot::cuda::solve_panels(bench.panels(x.view(), y.view(), metric, {0, 700}), {}, {},
                                 bench.options, bench.stream, bench.context)}) {
      CHECK_NEAR(result.value, optimum, 1e-12 * optimum);
      CHECK(result.summary.status == Status::kOptimal);
      CHECK(result.summary.device == "cuda:0");
    }
  }
}

DEVICE_TEST(points_stand_for_the_cells_of_grids) {
  std::vector<double> a(20, 0.0625);
  a[0] = a[7] = a[8] = a[19] = 0;
  const std::vector<double> b(18, 1.0 / 18);
  const std::array<Index, 2> from{4, 5};
  const std::array<Index, 2> to{6, 3};
  for (const Metric metric : {Metric::kSqEuclidean, Metric::kCityblock}) {
    const ot::Result result = ot::solve_grid({a, from}, {b, to}, metric, on_first_device());
    CHECK_NEAR(result.value, ot::solve_grid({a, from}, {b, to}, metric).value, 1e-12);
    CHECK(result.summary.device == "cuda:0");
    CHECK(result.plan.rows == 20 && result.plan.row_start[7] == result.plan.row_start[9]);
  }
}

}  // namespace
}  // namespace longgrain::testing
