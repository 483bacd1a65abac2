#include "ot/cost/dense_sketch.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/scramble.hpp"
#include "ot/median.hpp"
#include "ot/nodes.hpp"

namespace longgrain::ot {
namespace {

using Landmarks = std::array<Node, kSketchSize>;
using Differences = std::array<double, kSketchSize>;

// Differences between landmarks, because a constant added to a row does not change where it goes.
template <class T>
Differences differences(MatrixView<T> matrix, Node row, const Landmarks& landmarks) {
  Differences costs;
  for (int k = 0; k < kSketchSize; ++k) costs[k] = matrix(row, landmarks[k]);
  Differences result;
  for (int k = 0; k < kSketchSize; ++k) {
    const double difference = costs[k] - costs[(k + 1) % kSketchSize];
    result[k] = std::isnan(difference) ? 0 : difference;  // Both are forbidden.
  }
  return result;
}

// The median size of the differences that are neither zero nor infinite, on a few rows.
template <class T>
double typical_difference(MatrixView<T> matrix, std::span<const Node> rows,
                          const Landmarks& landmarks) {
  std::vector<double> sizes;
  for (int sample = 0; sample < kSketchSize; ++sample) {
    const Node row = rows[scrambled_below(sample, std::ssize(rows))];
    for (const double difference : differences(matrix, row, landmarks)) {
      if (std::isnormal(difference)) sizes.push_back(std::abs(difference));
    }
  }
  return sizes.empty() ? 1 : median_of(sizes);
}

}  // namespace

template <class T>
std::vector<Sketch> sketch_rows(MatrixView<T> matrix, std::span<const double> row_masses,
                                std::span<const double> column_masses) {
  constexpr double kWidest = 64;  // Keeps a huge or infinite cost from deciding every split.
  const std::vector<Node> rows = nodes_with_mass(row_masses);
  std::vector<Node> columns = nodes_with_mass(column_masses);
  scramble_order(columns, 0);
  Landmarks landmarks;
  for (std::size_t k = 0; k < landmarks.size(); ++k) landmarks[k] = columns[k % columns.size()];
  const double scale = 1 / typical_difference(matrix, rows, landmarks);

  std::vector<Sketch> sketches(rows.size());
  for (std::size_t at = 0; at < rows.size(); ++at) {
    const Differences features = differences(matrix, rows[at], landmarks);
    for (int k = 0; k < kSketchSize; ++k) {
      sketches[at].features[k] =
          static_cast<float>(std::clamp(features[k] * scale, -kWidest, kWidest));
    }
    sketches[at].mass = row_masses[rows[at]];
    sketches[at].node = rows[at];
  }
  return sketches;
}

template std::vector<Sketch> sketch_rows(MatrixView<float>, std::span<const double>,
                                         std::span<const double>);
template std::vector<Sketch> sketch_rows(MatrixView<double>, std::span<const double>,
                                         std::span<const double>);

}  // namespace longgrain::ot
