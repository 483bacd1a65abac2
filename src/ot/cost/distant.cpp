#include "ot/cost/distant.hpp"

#include <algorithm>
#include <utility>

#include "ot/cost/dense_cost.hpp"
#include "ot/cost/dense_sketch.hpp"
#include "ot/problem.hpp"

namespace longgrain::ot {
namespace {

// A pass over so few entries takes no longer here than one round trip.
constexpr std::size_t kMostToFetch = std::size_t{1} << 16;

std::vector<Node> all_of(Index count) { return nodes_with_mass(std::vector<double>(count, 1)); }

Groups groups_of(MatrixView<double> to_landmarks, std::span<const double> masses, Index count) {
  return cluster(sketch_rows(to_landmarks, masses, std::vector<double>(to_landmarks.columns, 1)),
                 count);
}

}  // namespace

CoarseProblem coarsen_distant(const DistantMatrix& matrix, std::span<const double> a,
                              std::span<const double> b, Index rows, Index columns,
                              Context& context) {
  const std::vector<Node> landmark_rows = sample_with_mass(a, kSketchSize);
  const std::vector<Node> landmark_columns = sample_with_mass(b, kSketchSize);
  const std::vector<double> tall = matrix.entries(all_of(std::ssize(a)), landmark_columns);
  const std::vector<double> wide = matrix.entries(landmark_rows, all_of(std::ssize(b)));
  CoarseProblem coarse;
  context.for_both_sides(
      std::ssize(a), std::ssize(b),
      [&] {
        coarse.rows =
            groups_of(row_major(tall.data(), std::ssize(a), std::ssize(landmark_columns)), a, rows);
      },
      [&] {
        coarse.columns = groups_of(
            column_major(wide.data(), std::ssize(b), std::ssize(landmark_rows)), b, columns);
      });

  const std::vector<Node>& kept_rows = coarse.rows.representatives;
  const std::vector<Node>& kept_columns = coarse.columns.representatives;
  std::vector<double> offsets(kept_rows.size());
  std::ranges::transform(kept_rows, offsets.begin(), [&](Node i) { return matrix.row_offsets[i]; });
  if (kept_rows.size() * kept_columns.size() > kMostToFetch) {
    coarse.cost = matrix.subset(kept_rows, kept_columns, std::move(offsets));
    return coarse;
  }
  const std::vector<double> entries = matrix.entries(kept_rows, kept_columns);
  Buffer<double> storage(std::ssize(entries));
  std::ranges::copy(entries, storage.data());
  const auto view = row_major(storage.data(), std::ssize(kept_rows), std::ssize(kept_columns));
  coarse.cost = std::make_unique<DenseCost<double>>(view, std::move(offsets), context.isa,
                                                    std::move(storage));
  return coarse;
}

}  // namespace longgrain::ot
