#include "longgrain/ot/sparse.hpp"

#include <gtest/gtest.h>

#include <stdexcept>
#include <vector>

#include "fixtures.hpp"
#include "ot/cost/passes.hpp"
#include "ot/sparse/sparse_input.hpp"

namespace longgrain::ot {
namespace {

// A square matrix both ways. Its diagonal is allowed, and each row's entries come backwards.
struct Pattern {
  Pattern(Index size, double density) : n(size), matrix(random_values(size * size, 1, -1, 3)) {
    const std::vector<double> draws = random_values(n * n, 2);
    for (Index i = 0; i < n; ++i) {
      for (Index j = n - 1; j >= 0; --j) {
        if (i != j && draws[(i * n) + j] > density) {
          matrix[(i * n) + j] = kInfinity;
        } else {
          column.push_back(j);
          cost.push_back(matrix[(i * n) + j]);
        }
      }
      row_start.push_back(std::ssize(cost));
    }
  }

  [[nodiscard]] SparseCostView view() const { return {n, n, row_start, column, cost}; }

  Index n;
  std::vector<double> matrix;
  std::vector<Index> row_start{0};
  std::vector<Index> column;
  std::vector<double> cost;
};

TEST(SparseCost, PassesAgreeWithTheDenseMatrix) {
  const Pattern pattern(70, 0.2);
  const Controls controls{.threads = 1};
  Context context(controls);
  const auto sparse = read_sparse_input(pattern.view(), false, context);
  const std::span<const double> offsets = sparse->row_offsets();
  const DenseCost<double> dense(row_major(pattern.matrix.data(), 70, 70),
                                {offsets.begin(), offsets.end()}, context.isa);
  Potentials potentials{random_values(70, 3), random_values(70, 4)};
  potentials.u[5] = potentials.v[9] = kAbsent;
  const auto& [u, v] = potentials;
  EXPECT_EQ(row_transform(*sparse, v, context), row_transform(dense, v, context));
  EXPECT_EQ(column_transform(*sparse, u, context), column_transform(dense, u, context));
  EXPECT_EQ(list_below(*sparse, u, v, context).size(), list_below(dense, u, v, context).size());

  Priced ours = price(*sparse, potentials, {.per_row = 3, .per_column = 2}, context);
  Priced theirs = price(dense, potentials, {.per_row = 3, .per_column = 2}, context);
  EXPECT_EQ(ours.row_transform, theirs.row_transform);
  sparse->gather(ours.arcs);
  dense.gather(theirs.arcs);
  ASSERT_EQ(ours.arcs.size(), theirs.arcs.size());
  for (std::size_t at = 0; at < ours.arcs.size(); ++at) {
    EXPECT_EQ(ours.arcs[at].cost, theirs.arcs[at].cost);
  }
}

TEST(SparseCost, ThreadsFindTheDenseOptimum) {
  const Pattern pattern(400, 0.02);
  for (const std::optional<double> mass : {std::optional<double>(), std::optional(0.5)}) {
    Options options;
    options.threads = 3;
    options.mass = mass;
    const Result result = solve(pattern.view(), {}, {}, options);
    EXPECT_EQ(result.summary.status, Status::kOptimal);
    EXPECT_NEAR(result.value,
                solve(row_major(pattern.matrix.data(), 400, 400), {}, {}, options).value, 1e-12);
  }
}

TEST(SparseCost, NamesTheBlockingRows) {
  const std::vector<Index> row_start{0, 3, 4, 5};
  const std::vector<Index> column{0, 1, 2, 1, 1};
  const std::vector<double> cost(5, 0);
  try {
    (void)solve(SparseCostView{3, 3, row_start, column, cost});
    FAIL();
  } catch (const Infeasible& error) {
    EXPECT_EQ(error.rows(), (std::vector<Index>{1, 2}));
    EXPECT_EQ(error.columns(), std::vector<Index>{1});
  }
}

TEST(SparseCost, RefusesMalformedViewsAndTermsThatNeedAMatrix) {
  const auto attempt = [](const std::vector<Index>& row_start, const std::vector<Index>& column,
                          const Options& options = {}) {
    const std::vector<double> cost{1, 2};
    return solve(SparseCostView{2, 2, row_start, column, cost}, {}, {}, options).value;
  };
  EXPECT_EQ(attempt({0, 1, 2}, {0, 1}), 1.5);
  EXPECT_THROW(attempt({0, 2}, {0, 1}), std::invalid_argument);
  EXPECT_THROW(attempt({0, 2, 1}, {0, 1}), std::invalid_argument);
  EXPECT_THROW(attempt({-1, 1, 2}, {0, 1}), std::invalid_argument);
  EXPECT_THROW(attempt({0, 1, 3}, {0, 1}), std::invalid_argument);
  EXPECT_THROW(attempt({0, 1, 2}, {0}), std::invalid_argument);
  EXPECT_THROW(attempt({0, 1, 2}, {0, -1}), std::invalid_argument);
  Options entropic;
  entropic.reg = {Entropic{1}};
  EXPECT_THROW(attempt({0, 1, 2}, {0, 1}, entropic), std::invalid_argument);
}

}  // namespace
}  // namespace longgrain::ot
