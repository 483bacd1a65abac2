// X+ = [X + u 1' + 1 v' - rho C]_+ with its row and column sums, in one pass.
// Memory traffic per entry: read X and C, write X+ - rho C; next step, read that and write X+.
#include "base/vec.hpp"
#include "ot/kernels/variants.hpp"

namespace longgrain::LONGGRAIN_ISA {
namespace {

using std::int64_t;

// One entry or one vector of them. Replaces `stored` and returns X+.
template <bool ReadsCost, class V>
inline V advance(V& stored, V potentials, V scaled_cost) {
  if constexpr (ReadsCost) {
    const V next = max(V{}, (stored - scaled_cost) + potentials);
    stored = next - scaled_cost;
    return next;
  } else {
    stored = max(V{}, stored + potentials);
    return stored;
  }
}

// Several rows at once, so that v and the column sums cross the cache once for all of them.
template <class T, bool ReadsCost, int Rows>
void step_rows(const ot::DenseStep<T>& shared, int64_t first_row) {
  const ot::DenseStep<T> step = shared;  // A copy, which the stores below cannot alias.
  T* x[Rows];
  const T* cost[Rows];
  T u[Rows];
  T offset[Rows];
  Vec<T> row_sum[Rows];
  for (int r = 0; r < Rows; ++r) {
    x[r] = step.x + ((first_row + r) * step.x_stride);
    cost[r] = ReadsCost ? step.cost + ((first_row + r) * step.cost_stride) : nullptr;
    u[r] = step.u[first_row + r];
    offset[r] = step.offset[first_row + r];
    row_sum[r] = Vec<T>{};
  }
  int64_t j = 0;
  for (; j + kLanes<T> <= step.columns; j += kLanes<T>) {
    const Vec<T> v = load(step.v + j);
    Vec<T> column_sum = load(step.column_sums + j);
    Vec<T> stored[Rows];
#pragma GCC unroll 4
    for (int r = 0; r < Rows; ++r) {
      Vec<T> scaled_cost{};
      if constexpr (ReadsCost) scaled_cost = step.rho * (load(cost[r] + j) - offset[r]);
      stored[r] = load(x[r] + j);
      const Vec<T> next = advance<ReadsCost>(stored[r], u[r] + v, scaled_cost);
      row_sum[r] += next;
      column_sum += next;
    }
#pragma GCC unroll 4
    for (int r = 0; r < Rows; ++r) store(x[r] + j, stored[r]);
    store(step.column_sums + j, column_sum);
  }
#pragma GCC unroll 4
  for (int r = 0; r < Rows; ++r) {
    T sum = sum_of_lanes<T>(row_sum[r]);
    for (int64_t tail = j; tail < step.columns; ++tail) {
      T scaled_cost = 0;
      if constexpr (ReadsCost) scaled_cost = step.rho * (cost[r][tail] - offset[r]);
      const T next = advance<ReadsCost>(x[r][tail], u[r] + step.v[tail], scaled_cost);
      sum += next;
      step.column_sums[tail] += next;
    }
    step.row_sums[first_row + r] = sum;
  }
}

template <class T, bool ReadsCost>
void step_block(const ot::DenseStep<T>& step) {
  constexpr int kRows = 2;
  int64_t row = 0;
  for (; row + kRows <= step.rows; row += kRows) step_rows<T, ReadsCost, kRows>(step, row);
  for (; row < step.rows; ++row) step_rows<T, ReadsCost, 1>(step, row);
}

template <class T>
void dense_step(const ot::DenseStep<T>& step) {
  if (step.cost != nullptr) {
    step_block<T, true>(step);
  } else {
    step_block<T, false>(step);
  }
}

// Reads x and C and writes x. The run is still in cache for the second half.
template <class T>
T clamp_run(const ot::DenseRun<T>& shared) {
  const ot::DenseRun<T> run = shared;
  Vec<T> squares{};
  int64_t k = 0;
  for (; k + kLanes<T> <= run.count; k += kLanes<T>) {
    const Vec<T> gain = (load(run.u + k) + run.v) - (run.rho * load(run.cost + k));
    const Vec<T> next = max(Vec<T>{}, load(run.x + k) + gain);
    store(run.x + k, next);
    squares += next * next;
  }
  T sum = sum_of_lanes<T>(squares);
  for (; k < run.count; ++k) {
    run.x[k] = max(T{0}, run.x[k] + ((run.u[k] + run.v) - (run.rho * run.cost[k])));
    sum += run.x[k] * run.x[k];
  }
  return sum;
}

template <class T>
T scale_run(const ot::DenseRun<T>& shared, T factor, const T* capacity) {
  const ot::DenseRun<T> run = shared;
  Vec<T> sums{};
  int64_t k = 0;
  for (; k + kLanes<T> <= run.count; k += kLanes<T>) {
    Vec<T> next = factor * load(run.x + k);
    if (capacity != nullptr) next = min(next, load(capacity + k));
    store(run.x + k, next);
    store(run.row_sums + k, load(run.row_sums + k) + next);
    sums += next;
  }
  T sum = sum_of_lanes<T>(sums);
  for (; k < run.count; ++k) {
    run.x[k] *= factor;
    if (capacity != nullptr) run.x[k] = min(run.x[k], capacity[k]);
    run.row_sums[k] += run.x[k];
    sum += run.x[k];
  }
  return sum;
}

}  // namespace

template <class T>
void add_dense_step(ot::Kernels<T>& kernels) {
  kernels.dense_step = dense_step<T>;
  kernels.clamp_run = clamp_run<T>;
  kernels.scale_run = scale_run<T>;
}

template void add_dense_step(ot::Kernels<float>&);
template void add_dense_step(ot::Kernels<double>&);

}  // namespace longgrain::LONGGRAIN_ISA
