// The part of CUDA C++ that kernels may use, for a plain compiler. CMake force-includes it.
#pragma once

#include <atomic>
#include <bit>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <memory>
#include <type_traits>

#include "emulator/emulator.hpp"
#include "emulator/threads.hpp"

// NOLINTBEGIN(*-reserved-identifier, *-identifier-naming): the names are CUDA's.

#define LONGGRAIN_TARGET emulated

#define __global__
#define __device__
#define __host__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __shared__ static  // Blocks run one at a time.

namespace longgrain::emulator {

template <class T>
concept Word = std::is_arithmetic_v<T> && (sizeof(T) == 4 || sizeof(T) == 8);

// The types that all of CUDA's atomics take. On Linux, no std::int64_t is among them.
template <class T>
concept Counter =
    std::same_as<T, int> || std::same_as<T, unsigned> || std::same_as<T, unsigned long long>;

template <class T>
concept Extremum = Counter<T> || std::same_as<T, long long>;

inline int own_lane() { return static_cast<int>(position.thread.x % device::kWarp); }

template <Word T>
T shuffle(unsigned mask, T value, int source_lane, Site site) {
  using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  const auto bits =
      static_cast<Bits>(exchange(mask, std::bit_cast<Bits>(value), source_lane, site));
  if constexpr (std::floating_point<T>) {
    if (controls.wrong_answers != 0) return std::bit_cast<T>(bits) * T{1.25};
  }
  return std::bit_cast<T>(bits);
}

template <class T, class Change>
T update(T& target, Change change) {
  const std::atomic_ref<T> shared(target);
  T old = shared.load(std::memory_order_relaxed);
  while (!shared.compare_exchange_weak(old, change(old), std::memory_order_relaxed)) {
  }
  return old;
}

}  // namespace longgrain::emulator

// Gives all kernels internal linkage. Otherwise g++'s AddressSanitizer leaves the static variables
// of templates, and so shared memory, unguarded.
namespace longgrain {
inline namespace {  // NOLINT(misc-anonymous-namespace-in-header)
namespace emulated {}
}  // namespace
}  // namespace longgrain

namespace longgrain::emulated {

using emulator::Site;
using std::fabs;
using std::fma;
using std::sqrt;

inline constexpr const emulator::Coordinate& threadIdx = emulator::position.thread;
inline constexpr const emulator::Coordinate& blockIdx = emulator::position.block;
inline constexpr const emulator::Coordinate& blockDim = emulator::position.threads;
inline constexpr const emulator::Coordinate& gridDim = emulator::position.blocks;

struct alignas(16) uint4 {
  unsigned x, y, z, w;
};

inline void __stwb(uint4* address, uint4 value) {
  std::memcpy(std::assume_aligned<alignof(uint4)>(address), &value, sizeof(value));
}

inline void __syncthreads(Site site = Site::current()) { emulator::meet_block(false, site); }

inline int __syncthreads_count(bool vote, Site site = Site::current()) {
  return emulator::meet_block(vote, site);
}

inline int __syncthreads_or(bool vote, Site site = Site::current()) {
  return emulator::meet_block(vote, site) > 0 ? 1 : 0;
}

inline void __syncwarp(unsigned mask = ~0U, Site site = Site::current()) {
  emulator::meet_warp(mask, site);
}

inline unsigned __ballot_sync(unsigned mask, bool vote, Site site = Site::current()) {
  return emulator::ballot(mask, vote, site);
}

inline int __any_sync(unsigned mask, bool vote, Site site = Site::current()) {
  return emulator::ballot(mask, vote, site) != 0 ? 1 : 0;
}

inline int __all_sync(unsigned mask, bool vote, Site site = Site::current()) {
  return emulator::ballot(mask, vote, site) == mask ? 1 : 0;
}

// Each run of `width` lanes acts as a warp of its own.

template <emulator::Word T>
T __shfl_sync(unsigned mask, T value, int source, int width = device::kWarp,
              Site site = Site::current()) {
  const int first = emulator::own_lane() & -width;
  return emulator::shuffle(mask, value, first + (source & (width - 1)), site);
}

template <emulator::Word T>
T __shfl_xor_sync(unsigned mask, T value, int flips, int width = device::kWarp,
                  Site site = Site::current()) {
  const int own = emulator::own_lane();
  const int source = own ^ (flips % device::kWarp);
  return emulator::shuffle(mask, value, source <= (own | (width - 1)) ? source : own, site);
}

template <emulator::Word T>
T __shfl_up_sync(unsigned mask, T value, unsigned distance, int width = device::kWarp,
                 Site site = Site::current()) {
  const int own = emulator::own_lane();
  const int source = own - static_cast<int>(distance % device::kWarp);
  return emulator::shuffle(mask, value, source >= (own & -width) ? source : own, site);
}

template <emulator::Word T>
T __shfl_down_sync(unsigned mask, T value, unsigned distance, int width = device::kWarp,
                   Site site = Site::current()) {
  const int own = emulator::own_lane();
  const int source = own + static_cast<int>(distance % device::kWarp);
  return emulator::shuffle(mask, value, source <= (own | (width - 1)) ? source : own, site);
}

inline int __popc(unsigned bits) { return std::popcount(bits); }
inline int __ffs(unsigned bits) { return bits == 0 ? 0 : std::countr_zero(bits) + 1; }
inline int __clz(unsigned bits) { return std::countl_zero(bits); }
inline long long __double_as_longlong(double value) { return std::bit_cast<long long>(value); }
inline double __longlong_as_double(long long bits) { return std::bit_cast<double>(bits); }
inline int __float_as_int(float value) { return std::bit_cast<int>(value); }
inline float __int_as_float(int bits) { return std::bit_cast<float>(bits); }

template <emulator::Counter T>
T atomicAdd(T* target, std::type_identity_t<T> value) {
  return std::atomic_ref<T>(*target).fetch_add(value, std::memory_order_relaxed);
}

template <emulator::Counter T>
T atomicOr(T* target, std::type_identity_t<T> value) {
  return emulator::update(*target, [=](T old) { return old | value; });
}

template <emulator::Counter T>
T atomicExch(T* target, std::type_identity_t<T> value) {
  return emulator::update(*target, [=](T) { return value; });
}

template <emulator::Counter T>
T atomicCAS(T* target, std::type_identity_t<T> expected, std::type_identity_t<T> value) {
  return emulator::update(*target, [=](T old) { return old == expected ? value : old; });
}

template <emulator::Extremum T>
T atomicMin(T* target, std::type_identity_t<T> value) {
  return emulator::update(*target, [=](T old) { return value < old ? value : old; });
}

template <emulator::Extremum T>
T atomicMax(T* target, std::type_identity_t<T> value) {
  return emulator::update(*target, [=](T old) { return value > old ? value : old; });
}

}  // namespace longgrain::emulated

// NOLINTEND(*-reserved-identifier, *-identifier-naming)
