#pragma once

#include <cstdint>
#include <vector>

#include "base/scramble.hpp"
#include "ot/cost/dense_cost.hpp"
#include "ot/problem.hpp"

namespace longgrain::ot {

template <class T = double>
std::vector<T> random_values(Index count, std::uint64_t seed, double low = 0, double high = 1) {
  std::vector<T> values(count);
  for (Index at = 0; at < count; ++at) {
    values[at] = static_cast<T>(low + ((high - low) * scrambled_fraction(scramble(seed) + at)));
  }
  return values;
}

inline std::vector<double> random_weights(Index count, std::uint64_t seed) {
  std::vector<double> weights = random_values(count, seed, 0.1, 1);
  double total = 0;
  for (const double weight : weights) total += weight;
  for (double& weight : weights) weight /= total;
  return weights;
}

// Random costs and weights, in the solver's own terms.
template <class T = double>
struct RandomProblem {
  RandomProblem(Index rows, Index columns, int threads = 1)
      : controls{.threads = threads},
        context(controls),
        matrix(random_values<T>(rows * columns, 1)),
        cost(row_major(matrix.data(), rows, columns), std::vector<double>(rows), context.isa),
        masses(make_masses(random_weights(rows, 2), rows, random_weights(columns, 3), columns,
                           kEpsilon)),
        problem(cost, masses) {}

  [[nodiscard]] std::vector<Arc> all_arcs() const {
    std::vector<Arc> arcs;
    for (Node i = 0; i < cost.rows(); ++i) {
      for (Node j = 0; j < cost.columns(); ++j) arcs.push_back({i, j, cost.matrix()(i, j)});
    }
    return arcs;
  }

  Controls controls;
  Context context;
  std::vector<T> matrix;
  DenseCost<T> cost;
  Masses masses;
  Problem problem;
};

}  // namespace longgrain::ot
