#include "base/vec.hpp"
#include "spmm/kernels/kernels.hpp"

namespace longgrain::LONGGRAIN_ISA {
namespace {

using spmm::Rows;
using std::int32_t;
using std::int64_t;

constexpr int kMostVectors = 8;  // Two units, each with four multiply-adds in flight.
constexpr int kLineBytes = 64;
constexpr int64_t kEntriesAhead = 16;

template <int Bytes>
[[gnu::always_inline]] inline void prefetch(const void* first) {
#pragma GCC unroll 8
  for (int byte = 0; byte < Bytes; byte += kLineBytes) {
    __builtin_prefetch(static_cast<const char*>(first) + byte);
  }
}

// A vector of so many bytes, or a scalar.
template <class T, int Bytes, bool kScalar = Bytes == sizeof(T)>
struct Lanes : VectorOf<T, Bytes> {};

template <class T, int Bytes>
struct Lanes<T, Bytes, true> {
  using Type = T;
};

// Fused at every width or at none, so that a column's bits do not depend on its neighbours.
template <class T, class V>
[[gnu::always_inline]] inline V multiply_add(T factor, V b, V sum) {
  const V a = factor - V{};
#ifdef __FMA__
  constexpr bool kSingle = sizeof(T) == sizeof(float);
  // clang-format off
  if constexpr (sizeof(V) == 64 && kSingle) return _mm512_fmadd_ps(a, b, sum);
  else if constexpr (sizeof(V) == 64) return _mm512_fmadd_pd(a, b, sum);
  else if constexpr (sizeof(V) == 32 && kSingle) return _mm256_fmadd_ps(a, b, sum);
  else if constexpr (sizeof(V) == 32) return _mm256_fmadd_pd(a, b, sum);
  else if constexpr (sizeof(V) == 16 && kSingle) return _mm_fmadd_ps(a, b, sum);
  else if constexpr (sizeof(V) == 16) return _mm_fmadd_pd(a, b, sum);
  else if constexpr (kSingle) return __builtin_fmaf(a, b, sum);
  else return __builtin_fma(a, b, sum);
  // clang-format on
#else
  return (a * b) + sum;
#endif
}

// One row of C within a strip of columns that kCount vectors cover. The last vector starts at
// `last`, and may overlap the one before: both then form the same sums, and no mask is needed.
template <class T, class Integer, int Bytes, int kCount, bool kPrefetch>
[[gnu::always_inline]] inline void multiply_row(const Rows<T, Integer>& job, int64_t row,
                                                const T* strip, T* c, int64_t last) {
  using V = typename Lanes<T, Bytes>::Type;
  constexpr int64_t kStep = Bytes / sizeof(T);
  const auto offset = [last](int vector) { return vector + 1 < kCount ? vector * kStep : last; };
  V sums[kCount];
#pragma GCC unroll 8
  for (int vector = 0; vector < kCount; ++vector) {
    V start{};
    if (job.add) __builtin_memcpy(&start, c + offset(vector), Bytes);
    sums[vector] = start;
  }
  const int64_t end = job.row_start[row + 1];
  for (int64_t entry = job.row_start[row]; entry < end; ++entry) {
    if constexpr (kPrefetch) {
      prefetch<kCount * Bytes>(strip + (job.column[entry + kEntriesAhead] * job.b_stride));
    }
    const T* const b = strip + (job.column[entry] * job.b_stride);
    const T factor = job.value[entry];
#pragma GCC unroll 8
    for (int vector = 0; vector < kCount; ++vector) {
      V piece;
      __builtin_memcpy(&piece, b + offset(vector), Bytes);
      sums[vector] = multiply_add(factor, piece, sums[vector]);
    }
  }
#pragma GCC unroll 8
  for (int vector = 0; vector < kCount; ++vector) {
    const V sum = sums[vector];
    __builtin_memcpy(c + offset(vector), &sum, Bytes);
  }
}

// The width is that of one strip, or a multiple of the widest. A row takes all its strips in turn,
// so that C is written, and each row of B is read, in the order of its addresses.
template <class T, class Integer, int Bytes, int kCount>
[[gnu::noinline]] void multiply_strips(const Rows<T, Integer>& rows) {
  constexpr int64_t kStep = Bytes / sizeof(T);
  const Rows<T, Integer> job = rows;  // A copy, which stores to C cannot alias.
  const int64_t width = kCount == kMostVectors ? min(job.width, kCount * kStep) : job.width;
  const int64_t prefetch_end = job.prefetch ? job.row_start[job.count] - kEntriesAhead : -1;
  const auto c_row = [&](int64_t row) {
    return job.c + ((job.row_of ? job.row_of[row] : row) * job.c_stride);
  };
  for (int64_t row = 0; row < job.count; ++row) {
    T* const c = c_row(row);
    for (int64_t at = 0; at < job.width; at += width) {
      if (job.row_start[row + 1] <= prefetch_end) {
        prefetch<kCount * Bytes>(c_row(min(row + 4, job.count - 1)) + at);
        multiply_row<T, Integer, Bytes, kCount, true>(job, row, job.b + at, c + at, width - kStep);
      } else {
        multiply_row<T, Integer, Bytes, kCount, false>(job, row, job.b + at, c + at, width - kStep);
      }
      if constexpr (kCount < kMostVectors) break;
    }
  }
}

// Finds the widest vector that fits the strip, and the fewest of those that cover it.
template <class T, class Integer, int Bytes = kVectorBytes, int kCount = kMostVectors>
void choose_strip(const Rows<T, Integer>& job) {
  const int64_t bytes = job.width * sizeof(T);
  if constexpr (Bytes > sizeof(T) && kCount > 1) {
    if (bytes < Bytes) {
      if constexpr (Bytes > 16) {
        choose_strip<T, Integer, Bytes / 2, 2>(job);
      } else {
        choose_strip<T, Integer, sizeof(T), (16 / sizeof(T)) - 1>(job);
      }
      return;
    }
  }
  if constexpr (kCount > 1) {
    if (bytes <= int64_t{kCount - 1} * Bytes) {
      choose_strip<T, Integer, Bytes, kCount - 1>(job);
      return;
    }
  }
  multiply_strips<T, Integer, Bytes, kCount>(job);
}

// The columns after the last whole strip take a pass of their own, a few rows at a time, while the
// rows of B that the first pass read are still at hand.
template <class T, class Integer>
void multiply(const Rows<T, Integer>& job) {
  constexpr int64_t kStrip = int64_t{kMostVectors} * kLanes<T>;
  constexpr int64_t kRowsAtOnce = 64;
  const int64_t rest = job.width % kStrip;
  if (rest == 0 || rest == job.width) {
    if (job.width > 0) choose_strip(job);
    return;
  }
  for (int64_t first = 0; first < job.count; first += kRowsAtOnce) {
    Rows<T, Integer> part = job;
    part.count = min(kRowsAtOnce, job.count - first);
    part.row_start += first;
    if (job.row_of) {
      part.row_of += first;
    } else {
      part.c += first * job.c_stride;
    }
    part.width -= rest;
    choose_strip(part);
    part.b += part.width;
    part.c += part.width;
    part.width = rest;
    choose_strip(part);
  }
}

template <class Integer>
bool all_below(const Integer* numbers, int64_t count, int64_t limit) {
  Integer least = 0;
  Integer most = -1;
  for (int64_t at = 0; at < count; ++at) {
    least = min(least, numbers[at]);
    most = max(most, numbers[at]);
  }
  return least >= 0 && most < limit;
}

}  // namespace

template <class T, class Integer>
spmm::Kernels<T, Integer> spmm_kernels() {  // NOLINT(misc-use-internal-linkage)
  return {multiply<T, Integer>, all_below<Integer>};
}

template spmm::Kernels<float, int32_t> spmm_kernels();
template spmm::Kernels<float, int64_t> spmm_kernels();
template spmm::Kernels<double, int32_t> spmm_kernels();
template spmm::Kernels<double, int64_t> spmm_kernels();

}  // namespace longgrain::LONGGRAIN_ISA
