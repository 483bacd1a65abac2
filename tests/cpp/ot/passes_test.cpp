#include "ot/cost/passes.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>
#include <vector>

#include "fixtures.hpp"
#include "ot/potentials.hpp"

namespace longgrain::ot {
namespace {

using Pairs = std::set<std::pair<Node, Node>>;

Pairs pairs_of(const std::vector<Arc>& arcs) {
  Pairs pairs;
  for (const Arc& arc : arcs) pairs.emplace(arc.row, arc.column);
  return pairs;
}

TEST(Pricing, ThreadsFindTheLowestOfEachRowAndColumn) {
  RandomProblem<float> data(333, 641, 2);
  Potentials potentials{random_values(333, 4, 0, 0.1), random_values(641, 5, 0, 0.1)};
  potentials.u[7] = kAbsent;
  potentials.v[640] = kAbsent;
  std::vector<Arc> arcs = data.all_arcs();
  std::ranges::sort(arcs, {}, [&](const Arc& arc) { return arc.reduced_cost(potentials); });

  for (const double limit : {kLargestCost, -0.1}) {
    std::vector<int> in_row(333);
    std::vector<int> in_column(641);
    Pairs expected;
    for (const Arc& arc : arcs) {
      const bool by_row = ++in_row[arc.row] <= 5;
      const bool by_column = ++in_column[arc.column] <= 3;
      if ((by_row || by_column) && arc.reduced_cost(potentials) < limit) {
        expected.emplace(arc.row, arc.column);
      }
    }
    const Priced priced =
        price(data.cost, potentials, {.per_row = 5, .per_column = 3, .limit = limit}, data.context);
    EXPECT_EQ(pairs_of(priced.arcs), expected);
    std::vector<double> transform = row_transform(data.cost, potentials.v, data.context);
    transform[7] = kAbsent;
    EXPECT_EQ(priced.row_transform, transform);
  }
  EXPECT_EQ(data.context.team.threads_used(), 2);
}

TEST(Pricing, JitterSpreadsTiedRowsOverTheColumns) {
  RandomProblem<> data(400, 400);
  std::ranges::fill(data.matrix, 0);
  const Priced priced = price(data.cost, zero_potentials(data.problem),
                              {.per_row = 4, .per_column = 4, .jitter = 1e-9}, data.context);
  std::vector<int> degree(800);
  for (const auto& [row, column] : pairs_of(priced.arcs)) {
    ++degree[row];
    ++degree[400 + column];
  }
  EXPECT_LT(std::ranges::max(degree), 60);
}

TEST(Coarsening, KeepsAllMassAndOnlyNodesThatHaveSome) {
  RandomProblem<> data(100, 70);
  std::vector<double> a(data.problem.a.begin(), data.problem.a.end());
  for (Index i = 0; i < 100; i += 2) a[i] = 0;
  const CoarseProblem coarse = data.cost.coarsen(a, data.problem.b, 12, 100, data.context);
  ASSERT_EQ(coarse.cost->rows(), 12);
  ASSERT_EQ(coarse.cost->columns(), 70);
  EXPECT_NEAR(std::reduce(coarse.rows.masses.begin(), coarse.rows.masses.end()),
              std::reduce(a.begin(), a.end()), 1e-15);
  std::vector<Arc> entry{{.row = 5, .column = 9}};
  coarse.cost->gather(entry);
  EXPECT_EQ(entry[0].cost,
            data.cost.matrix()(coarse.rows.representatives[5], coarse.columns.representatives[9]));
  for (const Node row : coarse.rows.representatives) EXPECT_GT(a[row], 0);
}

}  // namespace
}  // namespace longgrain::ot
