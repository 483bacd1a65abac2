#include "base/vec.hpp"
#include "hub/numeric/kernels/kernels.hpp"
#include "train/kernels/lanes.hpp"

namespace longgrain::LONGGRAIN_ISA {
namespace {

using std::int64_t;
using std::uint16_t;
using std::uint32_t;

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

template <class T, bool kWhole>
inline void put(Lanes<T, kWhole> lanes, T* array, Vec<T> vector) {
  lanes.put(array, vector);
}

template <class T, bool kWhole>
inline void put(Lanes<T, kWhole> lanes, uint16_t* array, Vec<T> vector) {
  lanes.put_rounded(array, float_bits<T>(vector));
}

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
    sweep<T>(count, [=](auto lanes) { put(lanes, out, lanes.get(in)); });
  } else {
    sweep<T>(count, [=](auto lanes) { put(lanes, out, lanes.get(in) / divisor); });
  }
}

template <class T>
void round_change(int64_t count, const T* before, const T* after, uint16_t* change) {
  sweep<T>(count, [=](auto lanes) {
    const Vec<T> from = lanes.get(before);
    const Vec<T> to = lanes.get(after);
    put(lanes, change, to == from ? Vec<T>{} : to - from);
  });
}

template <class T>
constexpr hub::KernelsOf<T> kKernels{add_up<T>, divide<T, T>, divide<T, uint16_t>, round_change<T>};

}  // namespace

// NOLINTNEXTLINE(misc-use-internal-linkage)
hub::Kernels hub_kernels() { return {kKernels<float>, kKernels<double>}; }

}  // namespace longgrain::LONGGRAIN_ISA
