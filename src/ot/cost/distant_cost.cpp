#include "ot/cost/distant_cost.hpp"

#include <algorithm>
#include <utility>

#include "ot/cost/dense_cost.hpp"
#include "ot/cost/dense_sketch.hpp"
#include "ot/nodes.hpp"

namespace longgrain::ot {
namespace {

// A pass over so few entries takes no longer here than one round trip.
constexpr std::size_t kMostToFetch = std::size_t{1} << 16;

// In row-major order.
std::vector<Pair> all_pairs(std::span<const Node> rows, std::span<const Node> columns) {
  std::vector<Pair> pairs;
  pairs.reserve(rows.size() * columns.size());
  for (const Node i : rows) {
    for (const Node j : columns) pairs.push_back({i, j});
  }
  return pairs;
}

Groups groups_of(MatrixView<double> to_landmarks, std::span<const double> masses, Index count) {
  return cluster(sketch_rows(to_landmarks, masses, std::vector<double>(to_landmarks.columns, 1)),
                 count);
}

}  // namespace

void DistantCost::prepare(const Pass& pass, Context& context) const {
  context.monitor.poll();
  Pass own = pass;  // A partial problem's potentials go on past ours, to its border.
  if (!own.u.empty()) own.u = own.u.first(rows());
  if (!own.v.empty()) own.v = own.v.first(columns());
  if (own.kind == Pass::kPricing) {
    run_pricing(own, context);
  } else if (own.kind == Pass::kListing) {
    listed_ = run_listing(own, context);
  } else {
    transform_ = run_transform(own, context);
  }
}

void DistantCost::list_below(Index i, double /*u*/, std::span<const double> /*v*/,
                             PairList& pairs) const {
  const Range at = listed_.rows[i];
  pairs.append(std::span(listed_.pairs.columns).subspan(at.begin, at.size()),
               std::span(listed_.pairs.costs).subspan(at.begin, at.size()));
}

void DistantCost::gather(std::span<Arc> arcs) const {
  if (arcs.empty()) return;
  std::vector<Pair> pairs(arcs.size());
  std::ranges::transform(arcs, pairs.begin(),
                         [](const Arc& arc) { return Pair{arc.row, arc.column}; });
  const std::vector<double> entries = entries_at(std::move(pairs));
  for (std::size_t k = 0; k < arcs.size(); ++k) arcs[k].cost = entries[k] - offsets_[arcs[k].row];
}

void DistantCost::transform_rows(Range block, std::span<const double> /*v*/,
                                 std::span<double> u) const {
  for (Index i = block.begin; i < block.end; ++i) u[i] = transform_[i];
}

void DistantCost::transform_columns(Range block, std::span<const double> /*u*/,
                                    std::span<double> v) const {
  const Range share = columns_for(block);
  for (Index j = share.begin; j < share.end; ++j) v[j] = std::min(v[j], transform_[j]);
}

// From a few whole rows and columns.
CoarseProblem DistantCost::coarsen(std::span<const double> a, std::span<const double> b, Index rows,
                                   Index columns, Context& context) const {
  const std::vector<Node> landmark_rows = sample_with_mass(a, kSketchSize);
  const std::vector<Node> landmark_columns = sample_with_mass(b, kSketchSize);
  const std::vector<double> tall =
      entries_at(all_pairs(nodes_in({0, std::ssize(a)}), landmark_columns));
  const std::vector<double> wide =
      entries_at(all_pairs(landmark_rows, nodes_in({0, std::ssize(b)})));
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
  std::ranges::transform(kept_rows, offsets.begin(), [&](Node i) { return offsets_[i]; });
  if (kept_rows.size() * kept_columns.size() > kMostToFetch) {
    coarse.cost = subset(kept_rows, kept_columns, std::move(offsets));
    return coarse;
  }
  const std::vector<double> entries = entries_at(all_pairs(kept_rows, kept_columns));
  Buffer<double> storage(std::ssize(entries));
  std::ranges::copy(entries, storage.data());
  const auto view = row_major(storage.data(), std::ssize(kept_rows), std::ssize(kept_columns));
  coarse.cost = std::make_unique<DenseCost<double>>(view, std::move(offsets), context.isa,
                                                    std::move(storage));
  return coarse;
}

}  // namespace longgrain::ot
