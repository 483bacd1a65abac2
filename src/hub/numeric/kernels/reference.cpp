#include <bit>
#include <cmath>

#include "base/isa.hpp"
#include "hub/numeric/kernels/kernels.hpp"

namespace longgrain::reference {
namespace {

using std::int64_t;
using std::uint16_t;
using std::uint32_t;

// An inexact float is first rounded to odd, which keeps it off the ties of the second rounding.
uint16_t to_bfloat16(double value) {
  if (std::isnan(value)) return 0x7fc0;
  const auto narrow = static_cast<float>(value);
  auto bits = std::bit_cast<uint32_t>(narrow);
  if (std::abs(narrow) > std::abs(value)) --bits;
  if (narrow != value) bits |= 1U;
  return (bits + 0x7fffU + ((bits >> 16U) & 1U)) >> 16U;
}

template <class T>
T term(const hub::Sum<T>& sum, int k, int64_t i) {
  if (!sum.rounded) return static_cast<const T*>(sum.terms[k])[i];
  return std::bit_cast<float>(uint32_t{static_cast<const uint16_t*>(sum.terms[k])[i]} << 16U);
}

template <class T>
void add_up(const hub::Sum<T>& sum) {
  for (int64_t i = 0; i < sum.count; ++i) {
    T total = sum.start ? sum.start[i] + term(sum, 0, i) : term(sum, 0, i);
    for (int k = 1; k < sum.term_count; ++k) total += term(sum, k, i);
    sum.out[i] = total;
  }
}

template <class T>
void divide(int64_t count, const T* in, T divisor, T* out) {
  for (int64_t i = 0; i < count; ++i) out[i] = in[i] / divisor;
}

template <class T>
void round_quotient(int64_t count, const T* in, T divisor, uint16_t* out) {
  for (int64_t i = 0; i < count; ++i) out[i] = to_bfloat16(in[i] / divisor);
}

template <class T>
void round_change(int64_t count, const T* before, const T* after, uint16_t* change) {
  for (int64_t i = 0; i < count; ++i) {
    change[i] = after[i] == before[i] ? 0 : to_bfloat16(after[i] - before[i]);
  }
}

template <class T>
constexpr hub::KernelsOf<T> kKernels{add_up<T>, divide<T>, round_quotient<T>, round_change<T>};

}  // namespace

hub::Kernels hub_kernels() { return {kKernels<float>, kKernels<double>}; }

}  // namespace longgrain::reference

namespace longgrain::hub {

Kernels kernels_for(Isa isa) {
#ifdef LONGGRAIN_X86_KERNELS
  if (isa == Isa::kAvx512) return avx512::hub_kernels();
  if (isa == Isa::kAvx2) return avx2::hub_kernels();
#endif
  return isa == Isa::kReference ? reference::hub_kernels() : baseline::hub_kernels();
}

}  // namespace longgrain::hub
