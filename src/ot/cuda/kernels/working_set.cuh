#pragma once

#include "ot/cuda/kernels/entries.cuh"
#include "ot/cuda/kernels/working_set.hpp"

namespace longgrain::LONGGRAIN_TARGET {

using ot::kSliceWidth;

template <class T>
__device__ void step_node(const DeviceNodes<T>& nodes, Index at, T sum, T keep) {
  const T potential = nodes.potential[at];
  const T moved = potential + (nodes.step[at] * (nodes.mass[at] - sum));
  const T image = lesser(greater(moved, -nodes.reach[at]), nodes.reach[at]);
  nodes.image[at] = image;
  nodes.potential[at] = nodes.anchor[at] + (keep * (((2 * image) - potential) - nodes.anchor[at]));
}

// A thread's entries: every kSliceWidth-th from `begin`, up to `end`.
struct Run {
  int column;  // Within the slice.
  int index;   // Within the column.
  Index begin;
  Index end;
};

// The squares of the groups that reach into a run from above and out of it below.
template <class T>
struct Overhang {
  T above;
  T below;
};

// Each run tells the squares before its first break between groups, and after its last.
template <class T>
__device__ Overhang<T> overhang_of(const SliceStep<T>& step, const Run& run) {
  constexpr int kRuns = SliceStep<T>::kRuns;
  __shared__ T heads[kRuns][kSliceWidth];
  __shared__ T tails[kRuns][kSliceWidth];
  __shared__ bool breaks[kRuns][kSliceWidth];
  T head = 0;
  T tail = 0;
  bool broken = false;
  for (Index at = run.begin; at < run.end; at += kSliceWidth) {
    if (step.link[at] != T{ot::kJoinsGroup}) {
      broken = true;
      tail = 0;
    }
    tail += step.image[at] * step.image[at];
    if (!broken) head = tail;
  }
  heads[run.index][run.column] = head;
  tails[run.index][run.column] = tail;
  breaks[run.index][run.column] = broken;
  __syncthreads();
  Overhang<T> overhang{};
  for (int other = run.index - 1; other >= 0; --other) {
    overhang.above += tails[other][run.column];
    if (breaks[other][run.column]) break;
  }
  for (int other = run.index + 1; other < kRuns; ++other) {
    overhang.below += heads[other][run.column];
    if (breaks[other][run.column]) break;
  }
  return overhang;
}

template <class T>
__device__ void shrink_groups(const SliceStep<T>& step, const Run& run) {
  const Overhang<T> overhang = overhang_of(step, run);
  for (Index first = run.begin; first < run.end;) {
    const T link = step.link[first];
    T squares = link == T{ot::kJoinsGroup} ? overhang.above : 0;
    Index end = first;
    for (; end < run.end && (end == first || step.link[end] == T{ot::kJoinsGroup});
         end += kSliceWidth) {
      squares += step.image[end] * step.image[end];
    }
    const auto norm = static_cast<T>(sqrt(end < run.end ? squares : squares + overhang.below));
    const T pull = step.step[first] * step.group;
    const T factor = norm > pull ? 1 - (pull / norm) : 0;
    for (; first < end; first += kSliceWidth) {
      if (link != T{ot::kExempt}) step.image[first] *= factor;
    }
  }
}

// Left to itself, ptxas spills registers to fit a third block on a multiprocessor.
template <class T>
__global__ void __launch_bounds__(SliceStep<T>::kThreads, 2) slice_step(SliceStep<T> step) {
  constexpr int kRuns = SliceStep<T>::kRuns;
  __shared__ T run_sums[kRuns][kSliceWidth];
  const Index first = step.start[block_in_grid()];
  const Index height = (step.start[block_in_grid() + 1] - first) / kSliceWidth;
  const Index length = (height + kRuns - 1) / kRuns;
  Run run{thread_in_block() % kSliceWidth, thread_in_block() / kSliceWidth, 0, 0};
  run.begin = first + run.column + (lesser(run.index * length, height) * kSliceWidth);
  run.end = first + run.column + (lesser((run.index + 1) * length, height) * kSliceWidth);
  const Index column = (block_in_grid() * kSliceWidth) + run.column;

  const T v = step.columns.potential[column];
  for (Index at = run.begin; at < run.end; at += kSliceWidth) {
    const T gain = (step.u[step.row[at]] + v) - step.cost[at];
    step.image[at] = greater(T{0}, step.x[at] + (step.step[at] * gain));
  }
  if (step.link && step.group > 0) shrink_groups(step, run);
  T sum = 0;
  for (Index at = run.begin; at < run.end; at += kSliceWidth) {
    T image = step.image[at];
    if (step.link && step.link[at] != T{ot::kExempt}) {
      image /= 1 + (step.step[at] * step.quadratic);
      if (step.capacity) image = lesser(image, step.capacity[at]);
    }
    const T reflected = (2 * image) - step.x[at];
    const T anchor = step.anchor[at];
    step.image[at] = image;
    step.reflected[at] = reflected;
    step.x[at] = anchor + (step.keep * (reflected - anchor));
    sum += reflected;
  }
  run_sums[run.index][run.column] = sum;
  __syncthreads();
  if (run.index > 0) return;
  for (int other = 1; other < kRuns; ++other) sum += run_sums[other][run.column];
  step_node(step.columns, column, sum, step.keep);
}

template <class T>
__global__ void __launch_bounds__(RowStep<T>::kThreads) row_step(RowStep<T> step) {
  constexpr int kLanes = RowStep<T>::kLanesPerRow;
  const Index row = thread_in_grid() / kLanes;
  const int turn = thread_in_block() % kLanes;
  T sum = 0;
  if (row < step.count) {
    const Index end = step.start[row + 1];
#pragma unroll 4
    for (Index at = step.start[row] + turn; at < end; at += kLanes) {
      sum += step.reflected[step.entries[at]];
    }
  }
  sum = lane_sum<kLanes>(sum);
  if (row < step.count && turn == 0) step_node(step.rows, row, sum, step.keep);
}

}  // namespace longgrain::LONGGRAIN_TARGET
