// The contract of the sparse kernel. For each row r of a run of rows,
//
//   C[r, :] (+)= sum over the row's entries e, in order, of value[e] B[column[e], :]
//
// An entry costs one row of B read from wherever it lies, for two flops an element. C stays in
// registers for the whole row, so the speed is that of the cache which holds B.
#pragma once

#include <cstdint>

namespace longgrain {

enum class Isa : std::uint8_t;

namespace spmm {

template <class T, class Integer>
struct Rows {
  std::int64_t count;
  const Integer* row_start;  // count + 1 offsets into the next two.
  const Integer* column;
  const T* value;
  const Integer* row_of;  // Each row's place in C, or null if that is its own number.

  const T* b;
  std::int64_t b_stride;
  std::int64_t width;
  T* c;
  std::int64_t c_stride;
  bool add;
  bool prefetch;  // A hint that B's rows come from beyond this core's own caches.
};

template <class T, class Integer>
struct Kernels {
  void (*multiply)(const Rows<T, Integer>& rows);
  // Whether all are at least 0 and less than `limit`.
  bool (*all_below)(const Integer* numbers, std::int64_t count, std::int64_t limit);
};

template <class T, class Integer>
Kernels<T, Integer> kernels_for(Isa isa);

}  // namespace spmm
}  // namespace longgrain

#define LONGGRAIN_DECLARE_SPMM_KERNELS(isa) \
  namespace longgrain::isa {                \
  template <class T, class Integer>         \
  spmm::Kernels<T, Integer> spmm_kernels(); \
  }

LONGGRAIN_DECLARE_SPMM_KERNELS(reference)
LONGGRAIN_DECLARE_SPMM_KERNELS(baseline)
LONGGRAIN_DECLARE_SPMM_KERNELS(avx2)
LONGGRAIN_DECLARE_SPMM_KERNELS(avx512)
