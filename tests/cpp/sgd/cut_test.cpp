#include "longgrain/sgd/cut.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <limits>

#include "base/scramble.hpp"
#include "sgd/cut/branching.hpp"
#include "sgd/cut/simplex.hpp"

namespace longgrain::sgd::cut {
namespace {

using Matrix = SparseMatrix<double, std::int32_t>;

double uniform(std::uint64_t& state) {
  return std::ldexp(static_cast<double>(scramble(++state) >> 11), -53);
}

// The least of weigh(labels) over all labels of the nodes from `first` on.
template <class Weigh>
double brute_force(Labels& labels, std::size_t first, Label choices, const Weigh& weigh) {
  if (first == labels.size()) return weigh(labels);
  double least = std::numeric_limits<double>::infinity();
  for (labels[first] = 0; labels[first] < choices; ++labels[first]) {
    least = std::min(least, brute_force(labels, first + 1, choices, weigh));
  }
  return least;
}

TEST(Cut, ProjectsOnTheSimplexFromAnyDistance) {
  for (const double offset : {0.0, -7.0, 0x1p40}) {
    std::vector<double> x{offset + 0.5, offset - 2, offset + 1, offset + 0.125};
    project_on_simplex(x);
    EXPECT_EQ(x, (std::vector{0.25, 0.0, 0.75, 0.0}));
  }
}

TEST(Cut, EqualsBruteForce) {
  constexpr Node kNodes = 9;
  std::uint64_t state = 0;
  for (int trial = 0; trial < 60; ++trial) {
    Matrix matrix{kNodes, kNodes};
    std::vector<Edge> edges;
    for (Node u = 0; u < kNodes; ++u) {
      for (Node v = u + 1; v < kNodes; ++v) {
        if (uniform(state) < 0.4) continue;
        edges.push_back({u, v, std::pow(uniform(state), trial % 5 == 0 ? 200 : 1)});
        matrix.column.push_back(v);
        matrix.value.push_back(edges.back().weight);
      }
      matrix.row_start.push_back(static_cast<std::int32_t>(edges.size()));
    }
    std::vector<std::vector<std::int64_t>> terminals{{0}, {1}, {2}, {3}};
    terminals.resize(2 + (trial % 3));
    Labels labels{0, 1, 2, 3, 0, 0, 0, 0, 0};
    const double optimum =
        brute_force(labels, terminals.size(), static_cast<Label>(terminals.size()),
                    [&](const Labels& tried) { return cut_weight(edges, tried); });
    const Cut result = graph_cut(matrix.view(), terminals);
    EXPECT_EQ(result.report.summary.status, Status::kOptimal);
    EXPECT_NEAR(result.value, optimum, 1e-10 * optimum);
    EXPECT_LE(result.lower_bound, optimum * (1 + 1e-14));
  }
}

// From a poor start, so that a bound that was too high would end the search at a wrong value.
TEST(Cut, BranchingKeepsItsBoundTrueHoweverSoonItStops) {
  const Controls controls;
  Monitor monitor(controls);
  std::uint64_t state = 1000;
  for (int trial = 0; trial < 40; ++trial) {
    const auto weight = [&] {
      return trial % 2 == 0 ? uniform(state) : std::ceil(4 * uniform(state));
    };
    Piece piece{{0, 1, 2, 3, 4, 5, 6}, {0, 1, 2}};
    for (Node u = 0; u < 7; ++u) {
      piece.ties.push_back({u, u % 3, 4 * weight()});
      piece.ties.push_back({u, (u + 1) % 3, 4 * weight()});
      for (Node v = u + 1; v < 7; ++v) piece.edges.push_back({u, v, weight() / 2});
    }
    Labels labels(7);
    const double optimum =
        brute_force(labels, 0, 3, [&](const Labels& tried) { return piece.cut_weight(tried); });
    for (const Index steps : {1, 20, 60, 100'000}) {
      labels = {2, 0, 1, 2, 0, 1, 2};
      piece.lower_bound = 0;
      branch_and_bound(piece, labels, 1e-11, steps, monitor);
      EXPECT_LE(piece.lower_bound, optimum * (1 + 1e-14));
    }
    EXPECT_NEAR(piece.lower_bound, optimum, 1e-10 * optimum);
    EXPECT_NEAR(piece.cut_weight(labels), optimum, 1e-10 * optimum);
  }
}

TEST(Cut, ThreadsFindTheLightestEdgeOfAPath) {
  constexpr std::int32_t kNodes = 40'000;
  Matrix matrix{kNodes, kNodes, {0, 0}};
  for (std::int32_t node = 1; node < kNodes; ++node) {
    matrix.column.push_back(node - 1);
    matrix.value.push_back(node == 777 ? 0.5 : 1 + (node % 7));
    matrix.row_start.push_back(node);
  }
  CutOptions options;
  options.threads = 3;
  options.epochs = 1;
  const std::vector<std::vector<std::int64_t>> terminals{{0}, {kNodes - 1}};
  const Cut result = graph_cut(matrix.view(), terminals, options);
  EXPECT_EQ(result.lower_bound, 0.5);
  EXPECT_EQ(result.edges, (decltype(result.edges){{776, 777}}));
}

}  // namespace
}  // namespace longgrain::sgd::cut
