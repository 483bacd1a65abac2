// Passes over C on a device, against the reference kernels.
#include "ot/cost/passes.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "harness.hpp"
#include "twins.hpp"

namespace longgrain::ot {
namespace {

template <class Check>
void on_ragged_shapes(const Check& check) {
  constexpr std::array<std::pair<Index, Index>, 7> kShapes{
      {{1, 1}, {1, 70}, {70, 1}, {16, 32}, {17, 33}, {31, 129}, {130, 47}}};
  for (const auto& [rows, columns] : kShapes) {
    const bool bordered = rows % 2 == 0;
    Twins<float> narrow(rows, columns, bordered);
    check(narrow);
    Twins<double> wide(rows, columns, !bordered);
    check(wide);
  }
}

std::set<std::pair<Node, Node>> pairs_of(const Priced& priced) {
  std::set<std::pair<Node, Node>> pairs;
  for (const Arc& arc : priced.arcs) pairs.emplace(arc.row, arc.column);
  return pairs;
}

DEVICE_TEST(transforms_have_the_bits_of_the_reference) {
  on_ragged_shapes([](auto& twins) {
    const auto [u, v] = twins.random_potentials(-1, 1);
    CHECK(row_transform(*twins.device, v, twins.context) ==
          row_transform(*twins.host, v, twins.context));
    CHECK(column_transform(*twins.device, u, twins.context) ==
          column_transform(*twins.host, u, twins.context));
  });
}

DEVICE_TEST(listings_equal_the_reference) {
  on_ragged_shapes([](auto& twins) {
    const auto [u, v] = twins.random_potentials(-0.1, 0.3);
    const ListedPairs expected = list_below(*twins.host, u, v, twins.context);
    const ListedPairs found = list_below(*twins.device, u, v, twins.context);
    for (Index i = 0; i < std::ssize(u); ++i) {
      CHECK(std::ranges::equal(found.row(i).columns, expected.row(i).columns));
      CHECK(std::ranges::equal(found.row(i).costs, expected.row(i).costs));
    }
  });
}

DEVICE_TEST(pricing_finds_each_best_pair_and_most_of_the_next) {
  on_ragged_shapes([](auto& twins) {
    const Potentials potentials = twins.random_potentials(-0.1, 0.1);
    const auto run = [&](const CostSource& cost, int wanted) {
      return price(cost, potentials, {.per_row = wanted, .per_column = wanted, .limit = 0.4},
                   twins.context);
    };
    const Priced best = run(*twins.device, 1);
    CHECK(best.row_transform == run(*twins.host, 1).row_transform);
    CHECK(pairs_of(best) == pairs_of(run(*twins.host, 1)));

    Priced several = run(*twins.device, 6);
    twins.device->gather(several.arcs);
    for (const Arc& arc : several.arcs) CHECK(arc.reduced_cost(potentials) < 0.4);
    const auto found = pairs_of(several);
    const auto expected = pairs_of(run(*twins.host, 6));
    const Index shared =
        std::ranges::count_if(expected, [&](const auto& pair) { return found.contains(pair); });
    CHECK(100 * shared >= 85 * std::ssize(expected));
  });
}

DEVICE_TEST(jitter_sends_tied_rows_to_different_columns) {
  constexpr Index kSize = 64;
  Twins<float> twins(1, 1);
  const float zero = 0;
  const cuda::DeviceCost<float> ties(
      cuda::DeviceMatrix<float>::of({&zero, kSize, kSize, 0, 0}, "cost", twins.stream,
                                    twins.context),
      std::vector<double>(kSize), twins.stream);
  const Potentials zeros{std::vector<double>(kSize), std::vector<double>(kSize)};
  const PricingRequest request{.per_row = 1,
                               .per_column = 1,
                               .jitter = 1,
                               .column_limits = std::vector<double>(kSize, -kInfinity)};
  std::set<Node> chosen;
  for (const Arc& arc : price(ties, zeros, request, twins.context).arcs) chosen.insert(arc.column);
  CHECK(std::ssize(chosen) > kSize / 2);
}

DEVICE_TEST(coarse_problems_keep_the_costs_of_their_representatives) {
  Twins<float> twins(300, 290);
  for (const Index size : {20, 260}) {
    const CoarseProblem coarse = twins.device->coarsen(twins.a, twins.b, size, size, twins.context);
    CHECK((coarse.cost->stream() != nullptr) == (size == 260));
    std::vector<Arc> own;
    std::vector<Arc> fine;
    for (Node k = 0; k < size; ++k) {
      const auto j = static_cast<Node>(scrambled_below(k, size));
      own.push_back({k, j});
      fine.push_back({coarse.rows.representatives[k], coarse.columns.representatives[j]});
    }
    coarse.cost->gather(own);
    twins.host->gather(fine);
    CHECK(std::ranges::equal(own, fine, {}, &Arc::cost, &Arc::cost));
  }
}

}  // namespace
}  // namespace longgrain::ot
