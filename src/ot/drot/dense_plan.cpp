#include "ot/drot/dense_plan.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "ot/drot/dense_iterate.hpp"

namespace longgrain::ot {
namespace {

constexpr Index kRowAlignment = 16;  // Entries, so that every row of X starts on a cache line.

template <class T>
Buffer<T> allocate_plan(Index rows, Index stride) {
  require_dense_memory(static_cast<double>(rows) * static_cast<double>(stride) * sizeof(T));
  return Buffer<T>(rows * stride);
}

}  // namespace

template <class T>
DensePlan<T>::DensePlan(const DenseCost<T>& cost, Context& context)
    : cost_(cost.matrix()),
      context_(&context),
      kernels_(kernels_for<T>(context.isa)),
      parts_(context.parts_for_pass(cost_.rows, cost_.columns)),
      stride_(cost_.columns < 8 * kRowAlignment
                  ? cost_.columns
                  : ceil_div(cost_.columns, kRowAlignment) * kRowAlignment),
      x_(allocate_plan<T>(cost_.rows, stride_)),
      offsets_(cost.row_offsets().begin(), cost.row_offsets().end()),
      scaled_u_(cost_.rows),
      scaled_v_(cost_.columns),
      row_sums_(cost_.rows),
      column_sums_(parts_ * stride_) {}

template <class T>
void DensePlan<T>::add(std::span<const Arc> plan) {
  for (const Arc& arc : plan)
    x_.data()[(arc.row * stride_) + arc.column] += static_cast<T>(arc.flow);
}

template <class T>
void DensePlan<T>::step(T rho, std::span<const double> u, std::span<const double> v) {
  const auto scaled = [rho](double potential) { return static_cast<T>(rho * potential); };
  std::ranges::transform(u, scaled_u_.begin(), scaled);
  std::ranges::transform(v, scaled_v_.begin(), scaled);
  std::ranges::fill(column_sums_, T{0});
  context_->sweep(parts_, cost_.rows, cost_.columns, [this, rho](int part, Range block) {
    if (block.size() == 0) return;
    kernels_.dense_step({.x = x_.data() + (block.begin * stride_),
                         .x_stride = stride_,
                         .cost = reads_cost_ ? &cost_(block.begin, 0) : nullptr,
                         .cost_stride = cost_.row_stride,
                         .rows = block.size(),
                         .columns = cost_.columns,
                         .rho = rho,
                         .offset = &offsets_[block.begin],
                         .u = &scaled_u_[block.begin],
                         .v = scaled_v_.data(),
                         .row_sums = &row_sums_[block.begin],
                         .column_sums = &column_sums_[part * stride_]});
  });
  for (int part = 1; part < parts_; ++part) {
    for (Index j = 0; j < cost_.columns; ++j) column_sums_[j] += column_sums_[(part * stride_) + j];
  }
  reads_cost_ = !reads_cost_;
}

template <class T>
std::vector<Arc> DensePlan<T>::support(Index most) const {
  const Index most_per_part = ceil_div(most, parts_);
  std::vector<std::vector<Arc>> found(parts_);
  std::vector<double> floors(parts_);
  context_->sweep(parts_, cost_.rows, cost_.columns, [&](int part, Range block) {
    std::vector<Arc>& arcs = found[part];
    for (auto i = static_cast<Node>(block.begin); i < block.end; ++i) {
      const T* row = x_.data() + (i * stride_);
      const auto floor = static_cast<T>(floors[part]);
      for (Node j = 0; j < cost_.columns; ++j) {
        if (row[j] > floor) arcs.push_back({.row = i, .column = j, .flow = row[j]});
      }
      if (std::ssize(arcs) <= 2 * most_per_part) continue;
      std::ranges::nth_element(arcs, arcs.begin() + most_per_part, std::greater{}, &Arc::flow);
      floors[part] = arcs[most_per_part].flow;
      arcs.resize(most_per_part);
    }
  });
  for (int part = 1; part < parts_; ++part) {
    found[0].insert(found[0].end(), found[part].begin(), found[part].end());
  }
  return std::move(found[0]);
}

template class DensePlan<float>;
template class DensePlan<double>;

}  // namespace longgrain::ot
