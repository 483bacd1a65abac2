#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include "fixtures.hpp"
#include "ot/drot/cpu_dense_iterate.hpp"
#include "ot/potentials.hpp"

namespace longgrain::ot {
namespace {

// The iteration as the paper states it, reading C on every step.
struct TextbookDrot {
  explicit TextbookDrot(const RandomProblem<>& given)
      : data(&given), x(given.matrix.size()), potentials(zero_potentials(given.problem)) {}

  [[nodiscard]] Potentials residuals() const {
    const Problem& problem = data->problem;
    Potentials sums = zero_potentials(problem);
    for (const Arc& arc : data->all_arcs()) {
      sums.u[arc.row] += x[(arc.row * problem.columns()) + arc.column];
      sums.v[arc.column] += x[(arc.row * problem.columns()) + arc.column];
    }
    std::ranges::transform(sums.u, problem.a, sums.u.begin(), std::minus{});
    std::ranges::transform(sums.v, problem.b, sums.v.begin(), std::minus{});
    return sums;
  }

  void step(double rho) {
    const auto [r, s] = residuals();
    for (const Arc& arc : data->all_arcs()) {
      double& entry = x[(arc.row * s.size()) + arc.column];
      entry = std::max(0.0, entry - (rho * arc.reduced_cost(potentials)));
    }
    const auto [next_r, next_s] = residuals();
    const auto m = static_cast<double>(r.size());
    const auto n = static_cast<double>(s.size());
    const double t =
        ((2 * std::reduce(next_r.begin(), next_r.end())) - std::reduce(r.begin(), r.end())) /
        (m + n);
    for (std::size_t i = 0; i < r.size(); ++i)
      potentials.u[i] += (r[i] - (2 * next_r[i]) + t) / (rho * n);
    for (std::size_t j = 0; j < s.size(); ++j)
      potentials.v[j] += (s[j] - (2 * next_s[j]) + t) / (rho * m);
  }

  const RandomProblem<>* data;
  std::vector<double> x;
  Potentials potentials;
};

TEST(DenseIterate, ThreadedStepsThatSkipTheCostEqualTheTextbooks) {
  constexpr double kRho = 2e-3;
  RandomProblem<> data(451, 437, 3);
  TextbookDrot textbook(data);
  CpuDenseIterate<double> iterate(data.cost, data.problem, data.context);
  iterate.start(textbook.potentials, {}, kRho);
  iterate.advance(12);
  for (int step = 0; step < 12; ++step) textbook.step(kRho);

  EXPECT_EQ(data.context.team.threads_used(), 3);
  const Potentials potentials = iterate.potentials();
  for (Index i = 0; i < 451; ++i) EXPECT_NEAR(potentials.u[i], textbook.potentials.u[i], 1e-13);
  for (Index j = 0; j < 437; ++j) EXPECT_NEAR(potentials.v[j], textbook.potentials.v[j], 1e-13);
  const std::vector<Arc> support = iterate.support(std::ssize(textbook.x));
  EXPECT_GT(support.size(), 451);
  for (const Arc& arc : support) textbook.x[(arc.row * 437) + arc.column] -= arc.flow;
  for (const double left : textbook.x) ASSERT_NEAR(left, 0, 1e-15);
}

TEST(DenseIterate, ALimitedSupportKeepsTheLargestEntries) {
  RandomProblem<float> data(60, 50);
  std::vector<Arc> plan = data.all_arcs();
  for (Arc& arc : plan) arc.flow = arc.cost;
  CpuDenseIterate<float> iterate(data.cost, data.problem, data.context);
  iterate.start(zero_potentials(data.problem), plan, 1);
  std::vector<Arc> support = iterate.support(100);
  ASSERT_GE(support.size(), 100);
  EXPECT_LE(support.size(), 200);
  std::ranges::sort(support, std::greater{}, &Arc::flow);
  std::ranges::sort(plan, std::greater{}, &Arc::flow);
  for (int rank = 0; rank < 100; ++rank) EXPECT_EQ(support[rank].flow, plan[rank].flow);
}

}  // namespace
}  // namespace longgrain::ot
