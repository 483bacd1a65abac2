#include "base/vec.hpp"
#include "hub/numeric/kernels/kernels.hpp"

namespace longgrain::LONGGRAIN_ISA {
namespace {

using std::int32_t;
using std::int64_t;
using std::uint16_t;
using std::uint32_t;

// A vector of U with as many lanes as Vec<T>.
template <class U, class T>
using Beside = typename VectorOf<U, kLanes<T> * sizeof(U)>::Type;

// The bits of floats. A double is rounded to odd, which keeps it off the ties of a second rounding.
template <class T>
inline Beside<uint32_t, T> float_bits(Vec<T> vector) {
  using Bits = Beside<uint32_t, T>;
  const auto narrow = __builtin_convertvector(vector, Beside<float, T>);
  auto bits = __builtin_bit_cast(Bits, narrow);
  if constexpr (sizeof(T) > sizeof(float)) {
    const Vec<T> back = __builtin_convertvector(narrow, Vec<T>);
    bits += __builtin_convertvector(max(back, -back) > max(vector, -vector), Bits);  // True is -1.
    bits |= __builtin_convertvector(back != vector, Bits) & 1U;
  }
  return bits;
}

// The elements that one round of a loop takes: a whole vector, or what is left at the end.
template <class T, bool kWhole>
struct Lanes {
  int64_t at;
  int64_t count;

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

  [[nodiscard]] Vec<T> get(const uint16_t* array) const {
    const auto bits = __builtin_convertvector(raw(array), Beside<uint32_t, T>) << 16U;
    return __builtin_convertvector(__builtin_bit_cast(Beside<float, T>, bits), Vec<T>);
  }

  void put(T* array, Vec<T> vector) const { put_raw(array, vector); }

  void put(uint16_t* array, Vec<T> vector) const {
    using Bits = Beside<uint32_t, T>;
    const Bits bits = float_bits<T>(vector);
    const Bits nearest = (bits + 0x7fffU + ((bits >> 16U) & 1U)) >> 16U;
    const auto is_nan = __builtin_bit_cast(Beside<int32_t, T>, bits & 0x7fffffffU) > 0x7f800000;
    const Bits rounded = is_nan ? Bits{} + 0x7fc0U : nearest;
    put_raw(array, __builtin_convertvector(rounded, Beside<uint16_t, T>));
  }
};

template <class T, class Step>
[[gnu::flatten]] inline void sweep(int64_t count, Step step) {
  int64_t at = 0;
  for (; at + kLanes<T> <= count; at += kLanes<T>) step(Lanes<T, true>{at, kLanes<T>});
  if (at < count) step(Lanes<T, false>{at, count - at});
}

// The processor's own prefetcher starts anew at each page of each array.
constexpr int64_t kBytesAhead = 512;

template <class Term, int kTerms, class T>
void add_terms(const hub::Sum<T>& sum) {
  if constexpr (kTerms > 1) {
    if (sum.term_count < kTerms) {
      add_terms<Term, kTerms - 1>(sum);
      return;
    }
  }
  sweep<T>(sum.count, [sum](auto lanes) {  // A copy that no store can alias.
    const auto term = [&](int k) {
      const auto* array = static_cast<const Term*>(sum.terms[k]);
      __builtin_prefetch(array + lanes.at + (kBytesAhead / sizeof(Term)));
      return lanes.get(array);
    };
    Vec<T> total = term(0);
    if (sum.start) total = lanes.get(sum.start) + total;
#pragma GCC unroll 8
    for (int k = 1; k < kTerms; ++k) total += term(k);
    lanes.put(sum.out, total);
  });
}

template <class T>
void add_up(const hub::Sum<T>& sum) {
  if (sum.rounded) {
    add_terms<uint16_t, hub::kMaxTerms>(sum);
  } else {
    add_terms<T, hub::kMaxTerms>(sum);
  }
}

template <class T, class Out>
void divide(int64_t count, const T* in, T divisor, Out* out) {
  if (divisor == 1) {
    sweep<T>(count, [=](auto lanes) { lanes.put(out, lanes.get(in)); });
  } else {
    sweep<T>(count, [=](auto lanes) { lanes.put(out, lanes.get(in) / divisor); });
  }
}

template <class T>
void round_change(int64_t count, const T* before, const T* after, uint16_t* change) {
  sweep<T>(count, [=](auto lanes) {
    const Vec<T> from = lanes.get(before);
    const Vec<T> to = lanes.get(after);
    lanes.put(change, to == from ? Vec<T>{} : to - from);
  });
}

template <class T>
constexpr hub::KernelsOf<T> kKernels{add_up<T>, divide<T, T>, divide<T, uint16_t>, round_change<T>};

}  // namespace

// NOLINTNEXTLINE(misc-use-internal-linkage)
hub::Kernels hub_kernels() { return {kKernels<float>, kKernels<double>}; }

}  // namespace longgrain::LONGGRAIN_ISA
