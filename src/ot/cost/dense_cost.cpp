#include "ot/cost/dense_cost.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/scramble.hpp"
#include "ot/cost/clustering.hpp"
#include "ot/cost/dense_sketch.hpp"
#include "ot/cost/tile_pricer.hpp"

namespace longgrain::ot {

template <class T>
DenseCost<T>::DenseCost(MatrixView<T> matrix, std::vector<double> row_offsets, Isa isa,
                        Buffer<T> storage)
    : matrix_(matrix),
      offsets_(std::move(row_offsets)),
      kernels_(kernels_for<T>(isa)),
      storage_(std::move(storage)) {}

template <class T>
void DenseCost<T>::price(Range block, const PricingJob& job) const {
  std::vector<Node> order;
  for (auto i = static_cast<Node>(block.begin); i < block.end; ++i) {
    if (job.potentials->u[i] != kAbsent) order.push_back(i);
  }
  // In sorted data each row would beat the one before it, and every entry would enter a shortlist.
  scramble_order(order, job.seed + block.begin);
  TilePricer<T> pricer(kernels_, matrix_, offsets_, job);
  for (std::span<const Node> left = order; !left.empty();) {
    const auto count = std::min<std::size_t>(kTileRows, left.size());
    pricer.price(left.first(count));
    left = left.subspan(count);
  }
}

template <class T>
void DenseCost<T>::list_below(Index i, double u, std::span<const double> v, PairList& pairs) const {
  constexpr Index kStretch = 1024;
  // NOLINTBEGIN(*-member-init): the kernel writes what is read, and clearing would cost as much.
  std::array<Node, kStretch> found;
  std::array<double, kStretch> costs;
  // NOLINTEND(*-member-init)
  for (Index first = 0; first < columns(); first += kStretch) {
    const Index count =
        kernels_.list_below(row(i, u), v.data(), first, std::min(first + kStretch, columns()),
                            found.data(), costs.data());
    pairs.append(std::span(found).first(count), std::span(costs).first(count));
  }
}

template <class T>
void DenseCost<T>::gather(std::span<Arc> arcs) const {
  for (Arc& arc : arcs) arc.cost = matrix_(arc.row, arc.column) - offsets_[arc.row];
}

template <class T>
void DenseCost<T>::transform_rows(Range block, std::span<const double> v,
                                  std::span<double> u) const {
  for (Index i = block.begin; i < block.end; ++i) {
    u[i] = kernels_.transform_row(row(i, 0), v.data(), columns());
  }
}

template <class T>
void DenseCost<T>::transform_columns(Range block, std::span<const double> u,
                                     std::span<double> v) const {
  for (Index i = block.begin; i < block.end; ++i) {
    if (u[i] != kAbsent) kernels_.transform_columns(row(i, u[i]), v.data(), columns());
  }
}

template <class T>
CoarseProblem DenseCost<T>::coarsen(std::span<const double> a, std::span<const double> b,
                                    Index rows, Index columns, Context& context) const {
  CoarseProblem coarse;
  context.for_both_sides(
      matrix_.rows, matrix_.columns,
      [&] { coarse.rows = cluster(sketch_rows(matrix_, a, b), rows); },
      [&] { coarse.columns = cluster(sketch_rows(matrix_.transposed(), b, a), columns); });
  coarse.cost = subset(coarse.rows.representatives, coarse.columns.representatives, context);
  return coarse;
}

template <class T>
std::unique_ptr<DenseCost<T>> DenseCost<T>::subset(std::span<const Node> kept_rows,
                                                   std::span<const Node> kept_columns,
                                                   Context& context) const {
  const Index height = std::ssize(kept_rows);
  const Index width = std::ssize(kept_columns);
  require_memory(static_cast<double>(height * width) * sizeof(T), "the coarse cost matrix",
                 "free some memory, or give the costs as float32");
  Buffer<T> storage(height * width);
  std::vector<double> offsets(height);
  context.sweep(context.parts_for_pass(height, width), height, matrix_.columns,
                [&](int, Range block) {
                  for (Index i = block.begin; i < block.end; ++i) {
                    const T* from = &matrix_(kept_rows[i], 0);
                    T* to = storage.data() + (i * width);
                    for (Index j = 0; j < width; ++j) to[j] = from[kept_columns[j]];
                    offsets[i] = offsets_[kept_rows[i]];
                  }
                });
  const MatrixView<T> view = row_major(storage.data(), height, width);
  return std::make_unique<DenseCost>(view, std::move(offsets), context.isa, std::move(storage));
}

template class DenseCost<float>;
template class DenseCost<double>;

}  // namespace longgrain::ot
