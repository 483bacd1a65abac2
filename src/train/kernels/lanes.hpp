// Reading and writing vectors in a loop with a tail, and as bfloat16. Only kernel files include
// this: those of the fused pass, and the hub's.
#pragma once

#include <cstdint>

#include "base/vec.hpp"

namespace longgrain::LONGGRAIN_ISA {

// A vector of U with as many lanes as Vec<T>.
template <class U, class T>
using Beside = typename VectorOf<U, kLanes<T> * sizeof(U)>::Type;

// The elements that one round of a loop takes: a whole vector, or what is left at the end.
template <class T, bool kWhole>
struct Lanes {
  std::int64_t at;
  std::int64_t count;

  template <class U>
  [[nodiscard]] Beside<U, T> raw(const U* array) const {
    Beside<U, T> vector{};
    __builtin_memcpy(&vector, array + at, kWhole ? sizeof(vector) : count * sizeof(U));
    return vector;
  }
  template <class U>
  void put_raw(U* array, Beside<U, T> vector) const {
    __builtin_memcpy(array + at, &vector, kWhole ? sizeof(vector) : count * sizeof(U));
  }

  [[nodiscard]] Vec<T> get(const T* array) const { return raw(array); }
  [[nodiscard]] Vec<T> get(const std::uint16_t* bfloat16) const {
    const auto bits = __builtin_convertvector(raw(bfloat16), Beside<std::uint32_t, T>) << 16U;
    return __builtin_convertvector(__builtin_bit_cast(Beside<float, T>, bits), Vec<T>);
  }

  void put(T* array, Vec<T> vector) const { put_raw(array, vector); }
  // Given the bits of floats: to nearest, with ties to even. Every NaN becomes the quiet one.
  void put_rounded(std::uint16_t* bfloat16, Beside<std::uint32_t, T> bits) const {
    using Bits = Beside<std::uint32_t, T>;
    const Bits nearest = (bits + 0x7fffU + ((bits >> 16U) & 1U)) >> 16U;
    const auto is_nan =
        __builtin_bit_cast(Beside<std::int32_t, T>, bits & 0x7fffffffU) > 0x7f800000;
    const Bits rounded = is_nan ? Bits{} + 0x7fc0U : nearest;
    put_raw(bfloat16, __builtin_convertvector(rounded, Beside<std::uint16_t, T>));
  }
};

}  // namespace longgrain::LONGGRAIN_ISA
