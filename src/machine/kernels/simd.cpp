#include "base/vec.hpp"
#include "machine/kernels/kernels.hpp"

namespace longgrain::LONGGRAIN_ISA {
namespace {

constexpr int kSums = 12;  // Enough in flight for two units, and few enough for 16 registers.

// The build forbids contraction, so a fused operation must be asked for.
Vec<double> multiply_add(Vec<double> a, Vec<double> b, Vec<double> c) {
#if defined(__AVX512F__) && LONGGRAIN_VECTOR_BYTES == 64
  return _mm512_fmadd_pd(a, b, c);
#elif defined(__FMA__) && LONGGRAIN_VECTOR_BYTES == 32
  return _mm256_fmadd_pd(a, b, c);
#else
  return (a * b) + c;
#endif
}

}  // namespace

// NOLINTNEXTLINE(misc-use-internal-linkage)
double count_multiply_adds(std::int64_t turns, double one) {
  const Vec<double> ones = splat(one);
  Vec<double> sums[kSums];
  // They start apart, or the compiler would keep just one.
  for (int k = 0; k < kSums; ++k) sums[k] = splat<double>(k);
  for (std::int64_t turn = 0; turn < turns; ++turn) {
#pragma GCC unroll 12
    for (int k = 0; k < kSums; ++k) sums[k] = multiply_add(sums[k], ones, ones);
  }
  Vec<double> total{};
  for (int k = 0; k < kSums; ++k) total += sums[k] - splat<double>(k);
  return sum_of_lanes<double>(total);
}

}  // namespace longgrain::LONGGRAIN_ISA
