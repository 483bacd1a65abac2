// What the kernels of dense DROT share.
#pragma once

#include <cstring>

#include "ot/cuda/kernels/dense.hpp"
#include "ot/cuda/kernels/entries.cuh"

namespace longgrain::LONGGRAIN_TARGET {

// Loops over a pack have constant bounds, so the compiler unrolls them and it stays in registers.
template <class T, int kWidth = kPackWidth<T>>
struct alignas(16) Pack {
  T at[kWidth];

  [[nodiscard]] __device__ T sum() const {
    T total = at[0];
    for (int k = 1; k < kWidth; ++k) total += at[k];
    return total;
  }
};

template <class T>
__device__ Pack<std::remove_const_t<T>> load(Pointer<T> matrix, Index at) {
  return *reinterpret_cast<const Pack<std::remove_const_t<T>>*>(&matrix[at]);
}

// nvcc splits a plain assignment into a store for each entry.
template <class T>
__device__ void store(Pointer<T> matrix, Index at, const Pack<T>& pack) {
  uint4 bits;
  memcpy(&bits, &pack, sizeof(bits));
  __stwb(reinterpret_cast<uint4*>(&matrix[at]), bits);
}

// rho v, for the pack that starts at column j.
template <class T>
__device__ Pack<T> scaled_v(const DenseState<T>& state, double rho, Index j) {
  Pack<T> v;
  for (int k = 0; k < kPackWidth<T>; ++k) v.at[k] = static_cast<T>(rho * state.v[j + k]);
  return v;
}

// A thread's place in a tile of strands. One that lies beyond the last column has no rows.
template <class T>
struct StrandPlace {
  __device__ StrandPlace(Pointer<const Strand> strands, Index across, Index stride)
      : band(block_in_grid() / across),
        tile(block_in_grid() % across),
        column(((tile * kPacksAcross) + (thread_in_block() % kPacksAcross)) * kPackWidth<T>),
        index(thread_in_block() / kPacksAcross),
        strand(strands[(band * kStrands) + index]),
        inside(column < stride) {}

  template <class Visit>
  __device__ void for_each_row(const Visit& visit) const {
    const Index end = inside ? strand.end_row : 0;
#pragma unroll 4
    for (Index i = strand.first_row; i < end; i += strand.peers) visit(i);
  }

  // The sum of `own` over `count` strands from `first`. Every thread of the block must call it.
  template <class U, int kWidth>
  [[nodiscard]] __device__ Pack<U, kWidth> sum_over(int first, int count,
                                                    const Pack<U, kWidth>& own) const {
    __shared__ Pack<U, kWidth> packs[kStrands * kPacksAcross];
    __syncthreads();  // An earlier call may still be reading.
    packs[thread_in_block()] = own;
    __syncthreads();
    Pack<U, kWidth> sum{};
    for (int other = first; other < first + count; ++other) {
      const Pack<U, kWidth> part =
          packs[(other * kPacksAcross) + (thread_in_block() % kPacksAcross)];
      for (int k = 0; k < kWidth; ++k) sum.at[k] += part.at[k];
    }
    return sum;
  }

  Index band;
  Index tile;
  Index column;
  int index;
  Strand strand;
  bool inside;
};

}  // namespace longgrain::LONGGRAIN_TARGET
