#include "ot/drot/penalised_dense_iterate.hpp"

#include <algorithm>
#include <cmath>

#include "ot/cost/passes.hpp"

namespace longgrain::ot {

template <class T>
PenalisedDenseIterate<T>::PenalisedDenseIterate(const Problem& problem, const Penalty& penalty,
                                                Context& context)
    : problem_(problem),
      penalty_(&penalty),
      context_(&context),
      kernels_(kernels_for<T>(context.isa)),
      parts_(context.parts_for_pass(problem.columns(), problem.rows())),
      height_(problem.rows()),
      group_end_(penalty.group_ends()),
      duals_(problem),
      scaled_u_(height_),
      row_sums_(height_),
      column_sums_(problem.columns()),
      ordered_sums_(parts_ * height_) {
  const Index entries = height_ * problem.columns();
  require_dense_memory(static_cast<double>(entries) * sizeof(T) * (penalty.has_capacity() ? 3 : 2));
  x_ = Buffer<T>(entries);
  cost_ = Buffer<T>(entries);
  if (penalty.has_capacity()) capacity_ = Buffer<T>(entries);
}

template <class T>
void PenalisedDenseIterate<T>::copy_costs(Range columns) {
  std::vector<Arc> arcs(height_);
  for (auto j = static_cast<Node>(columns.begin); j < columns.end; ++j) {
    std::ranges::transform(penalty_->rows_in_order(), arcs.begin(),
                           [j](Node i) { return Arc{.row = i, .column = j}; });
    problem_.cost->gather(arcs);
    for (Index at = j * height_; const Arc& arc : arcs) {
      cost_.data()[at] =
          narrowed<T>(arc.cost < kLargestCost ? arc.reduced_cost(origin_) : kInfinity);
      if (penalty_->has_capacity())
        capacity_.data()[at] = narrowed<T>(penalty_->capacity(arc.row, j));
      ++at;
    }
  }
}

template <class T>
void PenalisedDenseIterate<T>::start(const Potentials& potentials, const std::vector<Arc>& plan,
                                     double rho) {
  origin_ = potentials;
  duals_.start(potentials, plan);
  duals_.set_rho(rho);
  context_->sweep(parts_, problem_.columns(), 8 * height_,
                  [this](int, Range block) { copy_costs(block); });
  std::vector<Index> place(height_);
  for (Index at = 0; const Node i : penalty_->rows_in_order()) place[i] = at++;
  for (const Arc& arc : plan) {
    x_.data()[(arc.column * height_) + place[arc.row]] += static_cast<T>(arc.flow);
  }
}

template <class T>
void PenalisedDenseIterate<T>::advance(Index steps) {
  for (Index step = 0; step < steps; ++step) {
    step_matrix();
    duals_.step(row_sums_, column_sums_);
  }
}

template <class T>
void PenalisedDenseIterate<T>::step_matrix() {
  const std::span<const Node> order = penalty_->rows_in_order();
  std::ranges::transform(order, scaled_u_.begin(), [this](Node i) {
    return narrowed<T>(problem_.a[i] > 0 ? duals_.rho() * (duals_.potentials().u[i] - origin_.u[i])
                                         : 0);
  });
  std::ranges::fill(ordered_sums_, T{0});
  context_->sweep(parts_, problem_.columns(), height_, [this](int part, Range block) {
    std::vector<double> scratch;
    for (auto j = static_cast<Node>(block.begin); j < block.end; ++j) {
      if (problem_.b[j] > 0)
        column_sums_[j] = step_column(j, &ordered_sums_[part * height_], scratch);
    }
  });
  std::ranges::fill(row_sums_, T{0});
  for (Index at = 0; at < std::ssize(ordered_sums_); ++at) {
    row_sums_[order[at % height_]] += ordered_sums_[at];
  }
}

template <class T>
T PenalisedDenseIterate<T>::step_column(Node j, T* row_sums, std::vector<double>& scratch) {
  const double rho = duals_.rho();
  const T v = narrowed<T>(rho * (duals_.potentials().v[j] - origin_.v[j]));
  T sum = 0;
  for (Index first = 0; const Index last : group_end_) {
    const Index at = (j * height_) + first;
    const DenseRun<T> run{x_.data() + at,  cost_.data() + at, last - first,
                          duals_.rho(),    &scaled_u_[first], v,
                          row_sums + first};
    const std::span<const Node> rows = penalty_->rows_in_order().subspan(first, run.count);
    first = last;
    const double squares = kernels_.clamp_run(run);
    double factor = 1;
    if (penalty_->covers(rows.front(), j) && penalty_->is_custom()) {
      scratch.assign(run.x, run.x + run.count);
      penalty_->custom_prox({j, rows}, scratch, rho);
      std::ranges::transform(scratch, run.x, narrowed<T>);
    } else if (penalty_->covers(rows.front(), j)) {
      const double pull = rho * penalty_->group_weight();
      factor = (pull > 0 ? std::max(0.0, 1 - (pull / std::sqrt(squares))) : 1) /
               (1 + (rho * penalty_->quadratic()));
    }
    sum += kernels_.scale_run(run, static_cast<T>(factor),
                              penalty_->has_capacity() ? capacity_.data() + at : nullptr);
  }
  return sum;
}

// A regularised plan needs all of its entries, however many.
template <class T>
std::vector<Arc> PenalisedDenseIterate<T>::support(Index /*most*/) const {
  const std::span<const T> x(x_.data(), height_ * problem_.columns());
  const Index count = std::ranges::count_if(x, [](T flow) { return flow > 0; });
  require_support_memory(count);
  std::vector<Arc> arcs;
  arcs.reserve(count);
  for (Node j = 0; j < problem_.columns(); ++j) {
    context_->monitor.poll();
    for (Index at = j * height_; const Node i : penalty_->rows_in_order()) {
      if (const T flow = x[at++]; flow > 0) arcs.push_back({.row = i, .column = j, .flow = flow});
    }
  }
  return arcs;
}

template class PenalisedDenseIterate<float>;
template class PenalisedDenseIterate<double>;

}  // namespace longgrain::ot
