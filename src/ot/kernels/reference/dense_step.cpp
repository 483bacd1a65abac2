// The oracle for simd/dense_step.cpp: the formula of kernels.hpp, one entry at a time.
#include <algorithm>

#include "ot/kernels/variants.hpp"

namespace longgrain::reference {
namespace {

template <class T>
void dense_step(const ot::DenseStep<T>& step) {
  for (std::int64_t i = 0; i < step.rows; ++i) {
    step.row_sums[i] = 0;
    for (std::int64_t j = 0; j < step.columns; ++j) {
      T& stored = step.x[(i * step.x_stride) + j];
      const T scaled_cost =
          step.cost ? step.rho * (step.cost[(i * step.cost_stride) + j] - step.offset[i]) : 0;
      const T next = std::max<T>(0, (stored - scaled_cost) + (step.u[i] + step.v[j]));
      stored = next - scaled_cost;
      step.row_sums[i] += next;
      step.column_sums[j] += next;
    }
  }
}

template <class T>
T clamp_run(const ot::DenseRun<T>& run) {
  T squares = 0;
  for (std::int64_t k = 0; k < run.count; ++k) {
    run.x[k] = std::max<T>(0, run.x[k] + ((run.u[k] + run.v) - (run.rho * run.cost[k])));
    squares += run.x[k] * run.x[k];
  }
  return squares;
}

template <class T>
T scale_run(const ot::DenseRun<T>& run, T factor, const T* capacity) {
  T sum = 0;
  for (std::int64_t k = 0; k < run.count; ++k) {
    run.x[k] *= factor;
    if (capacity != nullptr) run.x[k] = std::min(run.x[k], capacity[k]);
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

}  // namespace longgrain::reference
