// The oracle for simd/sparse_step.cpp: the formulas of kernels.hpp, one entry at a time.
#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "ot/kernels/variants.hpp"

namespace longgrain::reference {
namespace {

using ot::kSliceWidth;
using std::int64_t;

template <class T>
void step_node(const ot::Nodes<T>& nodes, int64_t at, T sum, T keep) {
  const T change = nodes.step[at] * (nodes.mass[at] - sum);
  nodes.image[at] = std::clamp(nodes.potential[at] + change, -nodes.reach[at], nodes.reach[at]);
  const T reflected = (2 * nodes.image[at]) - nodes.potential[at];
  nodes.potential[at] = nodes.anchor[at] + (keep * (reflected - nodes.anchor[at]));
}

// `image` starts at entry `first`.
template <class T>
void shrink(const ot::SparseStep<T>& step, int64_t first, int64_t last, T* image) {
  const auto [quadratic, group, capacity] = step.shrinkage;
  for (int64_t opener = first; opener < last; ++opener) {
    if (step.link[opener] != T{ot::kOpensGroup}) continue;
    int64_t end = opener + kSliceWidth;
    while (end < last && step.link[end] == T{ot::kJoinsGroup}) end += kSliceWidth;
    T squares = 0;
    for (int64_t at = opener; at < end; at += kSliceWidth) {
      squares += image[at - first] * image[at - first];
    }
    for (int64_t at = opener; at < end; at += kSliceWidth) {
      T& y = image[at - first];
      if (group > 0) y *= std::max<T>(0, 1 - (step.step[at] * group / std::sqrt(squares)));
      y /= 1 + (step.step[at] * quadratic);
      if (capacity != nullptr) y = std::min(y, capacity[at]);
    }
  }
}

template <class T>
void sparse_step(const ot::SparseStep<T>& step) {
  for (int64_t slice = step.first_slice; slice < step.last_slice; ++slice) {
    const int64_t first = step.start[slice];
    const int64_t last = step.start[slice + 1];
    T* image = step.keep_image ? step.image + first : step.image;
    for (int64_t at = first; at < last; ++at) {
      const T v = step.columns.potential[(slice * kSliceWidth) + (at % kSliceWidth)];
      const T gain = (step.u[step.row[at]] + v) - step.cost[at];
      image[at - first] = std::max<T>(0, step.x[at] + (step.step[at] * gain));
    }
    if (step.link != nullptr) shrink(step, first, last, image);
    if (step.prox != nullptr) step.prox(step.prox_state, slice, image);
    std::array<T, kSliceWidth> column_sums{};
    for (int64_t at = first; at < last; ++at) {
      const T reflected = (2 * image[at - first]) - step.x[at];
      step.x[at] = step.anchor[at] + (step.keep * (reflected - step.anchor[at]));
      step.row_sums[step.row[at]] += reflected;
      column_sums[at % kSliceWidth] += reflected;
    }
    for (int lane = 0; lane < kSliceWidth; ++lane) {
      step_node(step.columns, (slice * kSliceWidth) + lane, column_sums[lane], step.keep);
    }
  }
}

template <class T>
void step_rows(const ot::Nodes<T>& rows, T keep, T* row_sums, int parts, int64_t count) {
  for (int64_t at = 0; at < count; ++at) {
    T sum = 0;
    for (int part = 0; part < parts; ++part) sum += std::exchange(row_sums[(part * count) + at], 0);
    step_node(rows, at, sum, keep);
  }
}

}  // namespace

template <class T>
void add_sparse_step(ot::Kernels<T>& kernels) {
  kernels.sparse_step = sparse_step<T>;
  kernels.step_rows = step_rows<T>;
}

template void add_sparse_step(ot::Kernels<float>&);
template void add_sparse_step(ot::Kernels<double>&);

}  // namespace longgrain::reference
