// Whole passes over the samples, in parallel and with results that repeat.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "sgd/linear/problem.hpp"

namespace longgrain::sgd {

// For each sample it takes the scores z = point'x, has `visit` turn them into multiples m in place,
// and adds x m' to `sum`. A row is read from memory once for both products.
struct Sweep {
  std::span<const double> point;  // If empty, no scores are taken.
  std::span<double> sum;          // If empty, nothing is added up. It is cleared first.
  std::function<void(Index sample, double* z)> visit;
  std::optional<std::span<const Index>> only;  // The samples to visit, if not all.
  bool squared = false;                        // Add the squares of x instead.
};

class Sweeper {
 public:
  Sweeper(const Problem& problem, Context& context) : problem_(problem), context_(context) {}

  void run(const Sweep& sweep);

  // sum = the sum over the samples of weight x u'.
  void combine(std::span<const double> multipliers, std::span<double> sum);

  void find_scores(std::span<const double> point, std::span<double> scores);

 private:
  template <class Outputs>
  void visit_rows(const Sweep& sweep, int part, Range range, Outputs outputs);

  const Problem& problem_;
  Context& context_;
  std::vector<Vector> sums_;  // Of each part but the first. They are zero between sweeps.
};

}  // namespace longgrain::sgd
