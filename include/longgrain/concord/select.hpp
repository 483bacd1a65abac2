// Choosing CONCORD's penalty.
#pragma once

#include <cstdint>
#include <variant>
#include <vector>

#include "longgrain/concord/solve.hpp"

namespace longgrain::concord {

/// The criterion that aims at the true graph. It minimises n L + edges (log n + 4 gamma log p),
/// where L is F without its penalties, after a refit of the graph's edges that undoes their
/// shrinkage.
struct ExtendedBic {
  double gamma = 0.5;
  /// If empty, they fall from the least that leaves the graph empty until the criterion has turned.
  std::vector<double> penalties;
};

/// The samples to fit, and those to hold out, by their rows from 0.
struct Split {
  std::vector<std::int64_t> train;
  std::vector<std::int64_t> test;
};

/// Splits that each hold out one run of consecutive samples.
[[nodiscard]] std::vector<Split> consecutive_folds(std::int64_t samples, int folds);

/// The criterion that predicts best. It minimises the mean over the splits of L on the samples that
/// are held out.
struct CrossValidation {
  std::vector<Split> splits;
  std::vector<double> penalties;  ///< As above.
};

/// The criterion that asks for a graph of this many edges, to one part in 1,000. Where edges enter
/// together, or never enter, it takes the nearest count.
struct EdgeCount {
  std::int64_t edges = 0;
};

/// A rule by which `select` chooses the penalty.
using Criterion = std::variant<ExtendedBic, CrossValidation, EdgeCount>;

/// A penalty that was tried, and how it did.
struct Trial {
  double l1 = 0;
  double edges = 0;  ///< With cross-validation, the mean over the splits.
  double value = 0;  ///< Of the criterion, or the distance from the wanted count. Lower is better.
};

/// The fit at the chosen penalty, and all the trials.
struct Selection {
  Result result;  ///< Its summary is of the whole search, and is cut short if any part was.
  std::vector<Trial> trials;  ///< From the largest penalty down.
};

/// Chooses the penalty, and solves at it. Extended BIC and cross-validation search for three
/// quarters of a time limit at most. The rest is for the final fit, which begins at the chosen
/// trial's graph.
[[nodiscard]] Selection select(const Data& data, const Criterion& criterion,
                               const Options& options = {});

}  // namespace longgrain::concord
