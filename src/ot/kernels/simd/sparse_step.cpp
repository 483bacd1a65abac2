// A DROT step on a working set, which lives in cache. Each entry costs one gather (u) and one
// scatter (its row sum); the rest is vector arithmetic, with no sum across lanes.
#include "base/vec.hpp"
#include "ot/kernels/variants.hpp"

namespace longgrain::LONGGRAIN_ISA {
namespace {

using ot::kSliceWidth;
using std::int64_t;

template <class T>
inline void step_nodes(const ot::Nodes<T>& nodes, int64_t at, Vec<T> sums, T keep) {
  const Vec<T> potential = load(nodes.potential + at);
  const Vec<T> change = load(nodes.step + at) * (load(nodes.mass + at) - sums);
  const Vec<T> reach = load(nodes.reach + at);
  const Vec<T> image = min(max(potential + change, -reach), reach);
  const Vec<T> anchor = load(nodes.anchor + at);
  store(nodes.image + at, image);
  store(nodes.potential + at, anchor + (keep * (((image + image) - potential) - anchor)));
}

// Down the columns to add up each group's squares, and back up to shrink it by its total.
template <class T>
inline void shrink_groups(const ot::SparseStep<T>& step, int64_t first, int64_t count, T* image) {
  const T* link = step.link + first;
  for (int64_t lane = 0; lane < kSliceWidth; lane += kLanes<T>) {
    Vec<T> squares{};
    for (int64_t at = lane; at < count; at += kSliceWidth) {
      const Vec<T> y = load(image + at);
      squares = (load(link + at) == T{ot::kJoinsGroup} ? squares : Vec<T>{}) + (y * y);
      store(step.scratch + at, squares);
    }
    Vec<T> link_below{};
    for (int64_t at = count - kSliceWidth + lane; at >= 0; at -= kSliceWidth) {
      squares = link_below == T{ot::kJoinsGroup} ? squares : load(step.scratch + at);
      link_below = load(link + at);
      const Vec<T> pull = load(step.step + first + at) * step.shrinkage.group;
      const Vec<T> kept = max(Vec<T>{}, 1 - (pull / square_root<T>(squares)));
      const Vec<T> y = load(image + at);
      store(image + at, link_below == T{ot::kExempt} ? y : y * kept);
    }
  }
}

template <class T>
inline void shrink(const ot::SparseStep<T>& step, int64_t first, int64_t count, T* image) {
  const auto [quadratic, group, capacity] = step.shrinkage;
  if (group > 0) shrink_groups(step, first, count, image);
  if (quadratic == 0 && capacity == nullptr) return;
  for (int64_t at = 0; at < count; at += kLanes<T>) {
    Vec<T> y = load(image + at);
    const Vec<T> divided = y / (1 + (load(step.step + first + at) * quadratic));
    y = load(step.link + first + at) == T{ot::kExempt} ? y : divided;
    store(image + at, capacity == nullptr ? y : min(y, load(capacity + first + at)));
  }
}

template <class T>
void sparse_step(const ot::SparseStep<T>& shared) {
  const ot::SparseStep<T> step = shared;  // A copy, which the stores below cannot alias.
  constexpr int kVectors = kSliceWidth / kLanes<T>;
  for (int64_t slice = step.first_slice; slice < step.last_slice; ++slice) {
    const int64_t first = step.start[slice];
    const int64_t last = step.start[slice + 1];
    const T* v = step.columns.potential + (slice * kSliceWidth);
    T* image = step.keep_image ? step.image + first : step.image;

    for (int64_t slot = first; slot < last; slot += kSliceWidth) {
#pragma GCC unroll 8
      for (int64_t lane = 0; lane < kSliceWidth; lane += kLanes<T>) {
        const int64_t at = slot + lane;
        const Vec<T> gain = (gather(step.u, step.row + at) + load(v + lane)) - load(step.cost + at);
        store(image + (at - first),
              max(Vec<T>{}, load(step.x + at) + (load(step.step + at) * gain)));
      }
    }
    if (step.link != nullptr) shrink(step, first, last - first, image);
    if (step.prox != nullptr) step.prox(step.prox_state, slice, image);

    Vec<T> column_sums[kVectors] = {};
    for (int64_t slot = first; slot < last; slot += kSliceWidth) {
      T reflected[kSliceWidth];
#pragma GCC unroll 8
      for (int64_t vector = 0; vector < kVectors; ++vector) {
        const int64_t at = slot + (vector * kLanes<T>);
        const Vec<T> next = load(image + (at - first));
        const Vec<T> mirror = (next + next) - load(step.x + at);
        const Vec<T> anchor = load(step.anchor + at);
        store(step.x + at, anchor + (step.keep * (mirror - anchor)));
        store(reflected + (vector * kLanes<T>), mirror);
        column_sums[vector] += mirror;
      }
      // Reloading the lanes from memory beats shuffling them out.
      asm("" : "+m"(reflected));  // NOLINT(portability-no-assembler): it is empty
#pragma GCC unroll 16
      for (int lane = 0; lane < kSliceWidth; ++lane) {
        step.row_sums[step.row[slot + lane]] += reflected[lane];
      }
    }
    for (int64_t vector = 0; vector < kVectors; ++vector) {
      step_nodes(step.columns, (slice * kSliceWidth) + (vector * kLanes<T>), column_sums[vector],
                 step.keep);
    }
  }
}

template <class T>
void step_rows(const ot::Nodes<T>& shared, T keep, T* row_sums, int parts, int64_t count) {
  const ot::Nodes<T> rows = shared;
  for (int64_t at = 0; at < count; at += kLanes<T>) {
    Vec<T> sums{};
    for (int part = 0; part < parts; ++part) {
      sums += load(row_sums + (part * count) + at);
      store(row_sums + (part * count) + at, Vec<T>{});
    }
    step_nodes(rows, at, sums, keep);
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

}  // namespace longgrain::LONGGRAIN_ISA
