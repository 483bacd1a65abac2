// The passes over a chunk, other than the optimizer's. Each element is worked out alone and in the
// order given, so every instruction set gives the same numbers.
//
// Rounding to bfloat16 is to nearest, with ties to even, and once: a double does not round to a
// float on the way. Infinities stay, and every NaN becomes the quiet one.
#pragma once

#include <cstdint>

namespace longgrain {

enum class Isa : std::uint8_t;

namespace hub {

inline constexpr int kMaxTerms = 4;

// out = ((start + terms[0]) + terms[1]) + ...       Reads each array once, and writes one.
template <class T>
struct Sum {
  std::int64_t count;
  T* out;
  const T* start;                // May be `out`, or null.
  const void* terms[kMaxTerms];  // NOLINT(modernize-avoid-c-arrays): kernels use no std::array
  int term_count;                // At least 1.
  bool rounded;                  // The terms are bfloat16, not T.
};

template <class T>
struct KernelsOf {
  void (*sum)(const Sum<T>& sum);
  // out = in / divisor
  void (*divide)(std::int64_t count, const T* in, T divisor, T* out);
  void (*round)(std::int64_t count, const T* in, T divisor, std::uint16_t* out);
  // change = after - before, rounded, and 0 where they are equal, as two infinities may be.
  void (*round_change)(std::int64_t count, const T* before, const T* after, std::uint16_t* change);
};

struct Kernels {
  KernelsOf<float> of_float;
  KernelsOf<double> of_double;
};

Kernels kernels_for(Isa isa);

}  // namespace hub
}  // namespace longgrain

#define LONGGRAIN_DECLARE_HUB_KERNELS(isa) \
  namespace longgrain::isa {               \
  hub::Kernels hub_kernels();              \
  }

LONGGRAIN_DECLARE_HUB_KERNELS(reference)
LONGGRAIN_DECLARE_HUB_KERNELS(baseline)
LONGGRAIN_DECLARE_HUB_KERNELS(avx2)
LONGGRAIN_DECLARE_HUB_KERNELS(avx512)
