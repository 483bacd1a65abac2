// The vocabulary of kernels. They keep to the part of CUDA that tests/emulator provides.
//
// A kernel file is compiled by nvcc and, for the tests, as plain C++. LONGGRAIN_TARGET names the
// namespace that keeps the two apart.
#pragma once

#include <typeinfo>

#include "device/pointer.hpp"
#include "device/runtime.hpp"

namespace longgrain::device {

template <class T>
LONGGRAIN_ANYWHERE inline T& Pointer<T>::operator[](Index at) const {
  return address_[at];
}

}  // namespace longgrain::device

namespace longgrain::LONGGRAIN_TARGET {

using device::kWarp;
using device::Pointer;

constexpr unsigned kAllLanes = 0xffffffffU;

__device__ inline int thread_in_block() { return static_cast<int>(threadIdx.x); }
__device__ inline int lane() { return thread_in_block() % kWarp; }
__device__ inline int warp_in_block() { return thread_in_block() / kWarp; }
__device__ inline Index block_in_grid() { return blockIdx.x; }
__device__ inline Index thread_in_grid() { return (block_in_grid() * blockDim.x) + threadIdx.x; }

// A NaN on the right is passed over.
template <class T>
__device__ T lesser(T left, T right) {
  return right < left ? right : left;
}

template <class T>
__device__ T greater(T left, T right) {
  return right > left ? right : left;
}

// Pseudo-random bits from the low half of a key, in 32-bit arithmetic.
__device__ inline unsigned mix_bits(Index key) {
  auto bits = static_cast<unsigned>(key) * 0x9e3779b1U;
  bits = (bits ^ (bits >> 15U)) * 0x85ebca6bU;
  return (bits ^ (bits >> 13U)) * 0xc2b2ae35U;
}

// The sum over each run of kLanes lanes, for all of them. Every lane of the warp must call it.
template <int kLanes = kWarp, class T>
__device__ T lane_sum(T value) {
  for (int distance = kLanes / 2; distance > 0; distance /= 2) {
    value += __shfl_xor_sync(kAllLanes, value, distance);
  }
  return value;
}

// The sum over a block, for all its threads, and always in the same order.
template <int kThreads, class T>
__device__ T block_sum(T value) {
  __shared__ T warp_sums[kThreads / kWarp];
  value = lane_sum(value);
  __syncthreads();  // An earlier call may still be reading.
  if (lane() == 0) warp_sums[warp_in_block()] = value;
  __syncthreads();
  T sum = 0;
  for (const T part : warp_sums) sum += part;
  return sum;
}

template <class Arguments>
void add_kernel(device::KernelTable& table, void (*kernel)(Arguments)) {
  const auto call = [](void (*function)(), const void* arguments) {
    reinterpret_cast<void (*)(Arguments)>(function)(*static_cast<const Arguments*>(arguments));
  };
  table[typeid(Arguments).name()] = {reinterpret_cast<void (*)()>(kernel), call};
}

}  // namespace longgrain::LONGGRAIN_TARGET
