#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <stdexcept>
#include <vector>

#include "fixtures.hpp"
#include "longgrain/ot/solve.hpp"
#include "ot/entropic/laplacian_factor.hpp"
#include "ot/entropic/side.hpp"

namespace longgrain::ot::entropic {
namespace {

Options with_eps(double eps) {
  Options options;
  options.reg = {Entropic{eps}};
  return options;
}

template <class T>
std::vector<double> plan_of(const Result& result, MatrixView<T> cost,
                            const Controls& controls = {}) {
  return result.entropic_plan ? dense_plan(*result.entropic_plan, cost, controls)
                              : std::vector<double>();
}

TEST(Entropic, MatchesTheClosedFormOnTwoPoints) {
  std::vector<float> swap{0, 1, 1, 0};
  const MatrixView<float> cost = row_major(swap.data(), 2, 2);
  const Result result = solve(cost, {}, {}, with_eps(1));
  const double moved = 1 / (1 + std::numbers::e);
  EXPECT_NEAR(result.cost, moved, 1e-14);
  EXPECT_NEAR(result.value, -std::log((1 + std::exp(-1.0)) / 2), 1e-14);
  EXPECT_NEAR(plan_of(result, cost).at(1), moved / 2, 1e-14);

  const EntropicPlan plan = result.entropic_plan.value_or(EntropicPlan{});
  const std::vector<double> targets{0, 1};
  EXPECT_NEAR(barycentric_map(plan, cost, row_major(targets.data(), 2, 1)).at(0), moved, 1e-14);
  EXPECT_THROW((void)barycentric_map(plan, cost, row_major(targets.data(), 1, 2)),
               std::invalid_argument);
  EXPECT_THROW((void)dense_plan(plan, row_major(swap.data(), 1, 4)), std::invalid_argument);
  swap[0] = 2;
  EXPECT_THROW((void)dense_plan(plan, cost), std::invalid_argument);
}

// The stages run through dense and sparse kernels, and the forbidden pairs through the top-up.
TEST(Entropic, ThreadsAgreeWithOne) {
  constexpr Index kRows = 420;
  constexpr Index kColumns = 480;
  std::vector<double> entries = random_values(kRows * kColumns, 1);
  for (std::size_t at = 0; at < entries.size(); at += 11) entries[at] = kInfinity;
  const MatrixView<double> cost = row_major(entries.data(), kRows, kColumns);
  std::vector<Options> kinds(3, with_eps(2e-3));
  kinds[1].mass = 0.9;
  kinds[2].unbalanced = {0.1, 1};
  for (Options& options : kinds) {
    options.threads = 1;
    const Result serial = solve(cost, {}, {}, options);
    options.threads = 3;
    const Result threaded = solve(cost, {}, {}, options);
    EXPECT_EQ(threaded.summary.threads, 3);
    EXPECT_EQ(threaded.summary.status, Status::kConverged);
    EXPECT_NEAR(threaded.value, serial.value, 1e-6 * serial.value);
    const std::vector<double> expected = plan_of(serial, cost);
    const std::vector<double> found = plan_of(threaded, cost, options);
    double distance = 0;
    for (Index at = 0; at < kRows * kColumns; ++at)
      distance += std::abs(found.at(at) - expected.at(at));
    EXPECT_LT(distance, 1e-4);
  }
}

TEST(Entropic, CanBeCancelled) {
  const std::vector<double> entries = random_values(100, 1);
  Options options = with_eps(1e-3);
  options.cancelled = [] { return true; };
  EXPECT_THROW((void)solve(row_major(entries.data(), 10, 10), {}, {}, options), Cancelled);
}

TEST(FillingLevel, PlacesExactlyTheMass) {
  const std::vector<double> excess = random_values(50, 1, -3, 3);
  const std::vector<double> capacity = random_weights(50, 2);
  for (const double mass : {1e-9, 0.3, 0.99, 1.0}) {
    const double level = filling_level(excess, capacity, mass, 0.1);
    double placed = 0;
    for (std::size_t k = 0; k < excess.size(); ++k) {
      placed += capacity[k] * std::min(1.0, std::exp((excess[k] + level) / 0.1));
    }
    EXPECT_NEAR(placed, mass, 1e-13 * mass);
  }
}

// The error after `steps` of x += damping * factor \ (b - A x), for a known x of size 1.
double refinement_error(const std::vector<Edge>& edges, Node nodes, double damping, int steps) {
  const std::vector<double> diagonal(nodes, 1e-3);
  const Controls controls;
  Monitor monitor(controls);
  const LaplacianFactor factor(edges, diagonal, monitor);
  std::vector<double> error = random_values(nodes, 1, -1, 1);
  for (int step = 0; step < steps; ++step) {
    std::vector<double> residual(nodes);
    for (Node k = 0; k < nodes; ++k) residual[k] = diagonal[k] * error[k];
    for (const auto& [from, to, weight] : edges) {
      residual[from] += weight * (error[from] - error[to]);
      residual[to] -= weight * (error[from] - error[to]);
    }
    factor.solve(residual);
    for (Node k = 0; k < nodes; ++k) error[k] -= damping * residual[k];
  }
  return std::max(std::ranges::max(error), -std::ranges::min(error));
}

double uneven_weight(std::uint64_t key) { return std::exp(12 * (scrambled_fraction(key) - 0.5)); }

TEST(LaplacianFactor, IsExactOnATree) {
  std::vector<Edge> edges;
  for (Node k = 1; k < 500; ++k) {
    edges.push_back({k, static_cast<Node>(scrambled_below(k, k)), uneven_weight(1000 + k)});
  }
  EXPECT_LT(refinement_error(edges, 500, 1, 1), 1e-10);
}

TEST(LaplacianFactor, PreconditionsAGridOfUnevenWeights) {
  constexpr Node kSide = 30;
  std::vector<Edge> edges;
  for (Node k = 0; k < kSide * kSide; ++k) {
    if (k % kSide > 0) edges.push_back({k, k - 1, uneven_weight(edges.size())});
    if (k >= kSide) edges.push_back({k, k - kSide, uneven_weight(edges.size())});
  }
  EXPECT_LT(refinement_error(edges, kSide * kSide, 0.4, 60), 1e-5);
}

}  // namespace
}  // namespace longgrain::ot::entropic
