#include "ot/drot/cpu_dense_iterate.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

namespace longgrain::ot {
namespace {

constexpr Index kRowAlignment = 16;  // Entries, so that every row of X starts on a cache line.

template <class T>
Buffer<T> allocate_plan(Index rows, Index stride) {
  require_memory(static_cast<double>(rows) * static_cast<double>(stride) * sizeof(T),
                 "the dense plan of method 'drot-dense'",
                 "methods 'auto' and 'drot' keep the plan sparse");
  return Buffer<T>(rows * stride);
}

double count_with_mass(std::span<const double> masses) {
  return static_cast<double>(std::ranges::count_if(masses, [](double mass) { return mass > 0; }));
}

}  // namespace

template <class T>
CpuDenseIterate<T>::CpuDenseIterate(const DenseCost<T>& cost, const Problem& problem,
                                    Context& context)
    : cost_(cost.matrix()),
      problem_(problem),
      context_(&context),
      kernels_(kernels_for<T>(context.isa)),
      parts_(context.parts_for_pass(cost_.rows, cost_.columns)),
      stride_(cost_.columns < 8 * kRowAlignment
                  ? cost_.columns
                  : ceil_div(cost_.columns, kRowAlignment) * kRowAlignment),
      x_(allocate_plan<T>(cost_.rows, stride_)),
      row_residual_(cost_.rows),
      column_residual_(cost_.columns),
      offsets_(cost.row_offsets().begin(), cost.row_offsets().end()),
      scaled_u_(cost_.rows),
      scaled_v_(cost_.columns),
      row_sums_(cost_.rows),
      column_sums_(parts_ * stride_) {}

template <class T>
void CpuDenseIterate<T>::start(const Potentials& potentials, const std::vector<Arc>& plan,
                               double rho) {
  potentials_ = potentials;
  set_rho(rho);
  std::ranges::transform(problem_.a, row_residual_.begin(), std::negate{});
  std::ranges::transform(problem_.b, column_residual_.begin(), std::negate{});
  for (const Arc& arc : plan) {
    x_.data()[(arc.row * stride_) + arc.column] += static_cast<T>(arc.flow);
    row_residual_[arc.row] += arc.flow;
    column_residual_[arc.column] += arc.flow;
  }
}

// The kernel multiplies by rho in T, and the potentials must be scaled by the very same number.
template <class T>
void CpuDenseIterate<T>::set_rho(double rho) {
  rho_ = static_cast<T>(
      std::clamp<double>(rho, std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
}

template <class T>
void CpuDenseIterate<T>::advance(Index steps) {
  for (Index step = 0; step < steps; ++step) {
    step_matrix();
    step_potentials();
    reads_cost_ = !reads_cost_;
  }
}

template <class T>
void CpuDenseIterate<T>::step_matrix() {
  const auto scaled = [this](double potential) { return static_cast<T>(rho_ * potential); };
  std::ranges::transform(potentials_.u, scaled_u_.begin(), scaled);
  std::ranges::transform(potentials_.v, scaled_v_.begin(), scaled);
  std::ranges::fill(column_sums_, T{0});
  context_->sweep(parts_, cost_.rows, cost_.columns, [this](int part, Range block) {
    if (block.size() == 0) return;
    kernels_.dense_step({.x = x_.data() + (block.begin * stride_),
                         .x_stride = stride_,
                         .cost = reads_cost_ ? &cost_(block.begin, 0) : nullptr,
                         .cost_stride = cost_.row_stride,
                         .rows = block.size(),
                         .columns = cost_.columns,
                         .rho = static_cast<T>(rho_),
                         .offset = &offsets_[block.begin],
                         .u = &scaled_u_[block.begin],
                         .v = scaled_v_.data(),
                         .row_sums = &row_sums_[block.begin],
                         .column_sums = &column_sums_[part * stride_]});
  });
}

template <class T>
void CpuDenseIterate<T>::step_potentials() {
  const double m = count_with_mass(problem_.a);
  const double n = count_with_mass(problem_.b);
  const double old_total = std::reduce(row_residual_.begin(), row_residual_.end());
  const double new_total = std::accumulate(row_sums_.begin(), row_sums_.end(), -1.0);
  const double shared = ((2 * new_total) - old_total) / (m + n);
  const double row_step = 1 / (rho_ * n);
  for (Index i = 0; i < cost_.rows; ++i) {
    const double residual = row_sums_[i] - problem_.a[i];
    potentials_.u[i] += row_step * (row_residual_[i] - (2 * residual) + shared);
    row_residual_[i] = residual;
  }
  for (int part = 1; part < parts_; ++part) {
    for (Index j = 0; j < cost_.columns; ++j) column_sums_[j] += column_sums_[(part * stride_) + j];
  }
  const double column_step = 1 / (rho_ * m);
  for (Index j = 0; j < cost_.columns; ++j) {
    const double residual = column_sums_[j] - problem_.b[j];
    potentials_.v[j] += column_step * (column_residual_[j] - (2 * residual) + shared);
    column_residual_[j] = residual;
  }
}

template <class T>
std::vector<Arc> CpuDenseIterate<T>::support(Index most) const {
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

template class CpuDenseIterate<float>;
template class CpuDenseIterate<double>;

}  // namespace longgrain::ot
