#include "longgrain/ot/grid.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include "fixtures.hpp"
#include "ot/grid/separable_transform.hpp"
#include "ot/grid/thinning.hpp"
#include "ot/points/cloud_pair.hpp"
#include "ot/points/distance.hpp"

namespace longgrain::ot {
namespace {

using Shape = std::vector<Index>;

// With twins among its positions.
Lattice uneven(const Shape& shape, std::uint64_t seed) {
  Lattice lattice;
  for (const Index length : shape) {
    std::vector<double>& axis = lattice.axes.emplace_back(random_values(length, ++seed, 0, 24));
    for (double& position : axis) position = std::floor(position) / 4;
    std::ranges::sort(axis);
  }
  return lattice;
}

void expect_best_partners(const Lattice& from, const Lattice& to, Norm norm) {
  std::vector<double> potentials = random_values(to.size(), 3, -4, 4);
  for (std::size_t cell = 1; cell < potentials.size(); cell += 3) potentials[cell] = kAbsent;
  const Cloud x = from.cells();
  const Cloud y = to.cells();
  const std::vector<Node> partners = best_partners(from, to, potentials, norm);
  ASSERT_EQ(std::ssize(partners), x.size());
  for (Index i = 0; i < x.size(); ++i) {
    const auto slack = [&](Index j) { return distance(norm, x[i], y[j].data()) - potentials[j]; };
    for (Index j = 0; j < y.size(); ++j) ASSERT_LE(slack(partners[i]), slack(j) + 1e-13);
  }
}

TEST(SeparableTransform, FindsWhatLookingAtAllCellsFinds) {
  const std::vector<std::pair<Shape, Shape>> shapes{
      {{1}, {1}}, {{40}, {55}}, {{9, 14}, {13, 6}}, {{1, 30}, {30, 1}}, {{5, 3, 7}, {4, 6, 5}}};
  for (const Norm norm : {Norm::kSquared, Norm::kCityblock}) {
    for (const auto& [from, to] : shapes) {
      expect_best_partners(Lattice::regular(from), Lattice::regular(to), norm);
      expect_best_partners(uneven(from, 1), uneven(to, 9), norm);
    }
    const Lattice lattice = Lattice::regular(Shape{3, 2});
    EXPECT_EQ(best_partners(lattice, lattice, std::vector<double>(6, kAbsent), norm),
              std::vector<Node>(6, kNoPartner));
  }
}

TEST(Thinning, KeepsTheMassAndItsCentreDownToTheCorners) {
  Lattice lattice = Lattice::regular(Shape{12, 1, 7});
  std::vector<double> masses = random_weights(lattice.size(), 1);
  const auto moments = [&] {
    const Cloud cells = lattice.cells();
    std::vector<double> sums{std::reduce(masses.begin(), masses.end()), 0, 0, 0};
    for (Index cell = 0; cell < cells.size(); ++cell) {
      for (Index axis = 0; axis < 3; ++axis) sums[axis + 1] += masses[cell] * cells[cell][axis];
    }
    return sums;
  };
  const std::vector<double> expected = moments();
  while (const std::optional<Thinning> thinning = Thinning::of(lattice)) {
    masses = thinning->add_up(masses);
    lattice = thinning->coarse();
    for (int k = 0; k < 4; ++k) EXPECT_NEAR(moments()[k], expected[k], 1e-13);
  }
  EXPECT_EQ(lattice.size(), 4);
}

TEST(SolveGrid, ThreadedSolvesEqualThoseOfTheMatrix) {
  const Shape from{21, 19};
  const Shape to{17, 24};
  const Cloud x = Lattice::regular(from).cells();
  const Cloud y = Lattice::regular(to).cells();
  const std::vector<double> a = random_weights(x.size(), 1);
  const std::vector<double> b = random_weights(y.size(), 2);
  for (const char* name : {"sqeuclidean", "euclidean", "cityblock", "chebyshev"}) {
    std::vector<double> cost;
    for (Index i = 0; i < x.size(); ++i) {
      for (Index j = 0; j < y.size(); ++j)
        cost.push_back(distance(norm_of(parse_metric(name)), x[i], y[j].data()));
    }
    const Result result = solve_grid({a, from}, {b, to}, parse_metric(name), {{.threads = 2}});
    EXPECT_EQ(result.summary.status, Status::kOptimal);
    EXPECT_NEAR(result.value, solve(row_major(cost.data(), x.size(), y.size()), a, b).value, 1e-10);
  }
}

TEST(SolveGrid, RefusesWhatItCannotSolve) {
  const std::vector<double> masses(4, 1);
  const Shape square{2, 2};
  for (const Shape& other : {Shape{}, Shape{4}, Shape{2, 3}, Shape{-2, -2}}) {
    EXPECT_THROW((void)solve_grid({masses, square}, {masses, other}), std::invalid_argument);
  }
  EXPECT_THROW((void)solve_grid({masses, square}, {masses, square}, Metric::kCosine),
               std::invalid_argument);
}

}  // namespace
}  // namespace longgrain::ot
