// The vector type of the instruction set being compiled for. Only kernel files include this.
//
// A kernel file must not use the standard library's templates or inline functions: the linker
// keeps one copy of each, and it may be the AVX-512 copy that a baseline kernel ends up calling.
#pragma once

#include <cstdint>

#ifdef __SSE2__
#include <immintrin.h>
#endif

namespace longgrain::LONGGRAIN_ISA {

constexpr int kVectorBytes = LONGGRAIN_VECTOR_BYTES;

template <class T, int Bytes>
struct VectorOf {
  using Type [[gnu::vector_size(Bytes)]] = T;
};

template <class T>
using Vec = typename VectorOf<T, kVectorBytes>::Type;

template <class T>
constexpr int kLanes = kVectorBytes / sizeof(T);

constexpr double kInfinity = __builtin_inf();

template <class T>
inline Vec<T> load(const T* from) {
  Vec<T> vector;
  __builtin_memcpy(&vector, from, sizeof(vector));
  return vector;
}

template <class T>
inline void store(T* to, Vec<T> vector) {
  __builtin_memcpy(to, &vector, sizeof(vector));
}

template <class T>
inline Vec<T> splat(T value) {
  return value - Vec<T>{};
}

template <class T>
inline Vec<T> gather(const T* table, const std::int32_t* index) {
  Vec<T> vector{};
#pragma GCC unroll 16
  for (int lane = 0; lane < kLanes<T>; ++lane) vector[lane] = table[index[lane]];
  return vector;
}

inline Vec<double> load_as_double(const double* from) { return load(from); }

inline Vec<double> load_as_double(const float* from) {
#if defined(__AVX__) && LONGGRAIN_VECTOR_BYTES == 32
  return _mm256_cvtps_pd(_mm_loadu_ps(from));  // g++ 12 converts the generic form in two halves.
#else
  VectorOf<float, kVectorBytes / 2>::Type narrow;
  __builtin_memcpy(&narrow, from, sizeof(narrow));
  return __builtin_convertvector(narrow, Vec<double>);
#endif
}

// For scalars and vectors alike. Both return `kept` where `other` is NaN.
template <class V>
inline V min(V kept, V other) {
  return other < kept ? other : kept;
}

template <class V>
inline V max(V kept, V other) {
  return other > kept ? other : kept;
}

template <class T>
inline Vec<T> square_root(Vec<T> vector) {
#pragma GCC unroll 16
  for (int lane = 0; lane < kLanes<T>; ++lane) {
    if constexpr (sizeof(T) == sizeof(float)) {
      vector[lane] = __builtin_sqrtf(vector[lane]);
    } else {
      vector[lane] = __builtin_sqrt(vector[lane]);
    }
  }
  return vector;
}

// Combines the lanes pairwise, halves first.
template <class T, int Bytes = kVectorBytes, class Combine>
inline T reduce(typename VectorOf<T, Bytes>::Type vector, Combine combine) {
  if constexpr (Bytes == 2 * sizeof(T)) {
    return combine(vector[0], vector[1]);
  } else {
    typename VectorOf<T, Bytes / 2>::Type halves[2];
    __builtin_memcpy(&halves, &vector, Bytes);
    return reduce<T, Bytes / 2>(combine(halves[0], halves[1]), combine);
  }
}

template <class T>
inline T sum_of_lanes(Vec<T> vector) {
  return reduce<T>(vector, [](auto left, auto right) { return left + right; });
}

template <class T>
inline T min_of_lanes(Vec<T> vector) {
  return reduce<T>(vector, [](auto left, auto right) { return min(left, right); });
}

// Bit k is set where left[k] < right[k].
inline std::uint64_t less_bits(Vec<double> left, Vec<double> right) {
#if defined(__AVX512F__) && LONGGRAIN_VECTOR_BYTES == 64
  return _mm512_cmp_pd_mask(left, right, _CMP_LT_OQ);
#elif defined(__AVX__) && LONGGRAIN_VECTOR_BYTES == 32
  return _mm256_movemask_pd(_mm256_cmp_pd(left, right, _CMP_LT_OQ));
#elif defined(__SSE2__) && LONGGRAIN_VECTOR_BYTES == 16
  return _mm_movemask_pd(_mm_cmplt_pd(left, right));
#else
  std::uint64_t bits = 0;
  for (unsigned lane = 0; lane < kLanes<double>; ++lane) {
    bits |= std::uint64_t{left[lane] < right[lane]} << lane;
  }
  return bits;
#endif
}

}  // namespace longgrain::LONGGRAIN_ISA
