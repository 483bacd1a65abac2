// The exponential of a vector. Only kernel files include this.
#pragma once

#include "base/vec.hpp"

namespace longgrain::LONGGRAIN_ISA {

// left * right + addend, rounded once where the instruction set can.
inline Vec<double> multiply_add(Vec<double> left, Vec<double> right, Vec<double> addend) {
#if defined(__AVX512F__) && LONGGRAIN_VECTOR_BYTES == 64
  return _mm512_fmadd_pd(left, right, addend);
#elif defined(__FMA__) && LONGGRAIN_VECTOR_BYTES == 32
  return _mm256_fmadd_pd(left, right, addend);
#else
  return (left * right) + addend;
#endif
}

// sum_k coefficients[k] x^k, as two interleaved Horner chains, which halves the latency.
template <int Count>
inline Vec<double> polynomial(Vec<double> x,
                              const double (&coefficients)[Count]) {  // NOLINT(*-c-arrays)
  static_assert(Count % 2 == 0);
  const Vec<double> square = x * x;
  Vec<double> even = splat(coefficients[Count - 2]);
  Vec<double> odd = splat(coefficients[Count - 1]);
#pragma GCC unroll 8
  for (int k = Count - 4; k >= 0; k -= 2) {
    even = multiply_add(even, square, splat(coefficients[k]));
    odd = multiply_add(odd, square, splat(coefficients[k + 1]));
  }
  return multiply_add(odd, x, even);
}

// NOLINTBEGIN(modernize-use-std-numbers): kernel files may instantiate no standard templates.

// Within 2 ulp for x in [-708, 709], and meaningless outside that.
// exp(x) = 2^k exp(r), where k is the integer nearest x / log 2 and so |r| < 0.35.
inline Vec<double> exp(Vec<double> x) {
  constexpr double kRounder = 0x1.8p52;  // Adding this leaves the nearest integer in the low bits.
  constexpr double kLog2High = 0x1.62e42feep-1;  // Short enough that k times it is exact.
  constexpr double kLog2Low = 0x1.a39ef35793c76p-33;
  constexpr double kTaylor[] = {// NOLINT(modernize-avoid-c-arrays)
                                1.0 / 2,       1.0 / 6,        1.0 / 24,        1.0 / 120,
                                1.0 / 720,     1.0 / 5040,     1.0 / 40320,     1.0 / 362880,
                                1.0 / 3628800, 1.0 / 39916800, 1.0 / 479001600, 1.0 / 6227020800};
  const Vec<double> rounded = multiply_add(x, splat(0x1.71547652b82fep0), splat(kRounder));
  const Vec<double> k = rounded - kRounder;
  const Vec<double> r = multiply_add(k, splat(-kLog2Low), multiply_add(k, splat(-kLog2High), x));
  const Vec<double> mantissa = 1 + multiply_add(r * r, polynomial(r, kTaylor), r);
  using Bits = Vec<std::uint64_t>;
  return __builtin_bit_cast(
      Vec<double>, __builtin_bit_cast(Bits, mantissa) + (__builtin_bit_cast(Bits, rounded) << 52));
}

// NOLINTEND(modernize-use-std-numbers)

}  // namespace longgrain::LONGGRAIN_ISA
