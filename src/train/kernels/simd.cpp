#include "base/vec.hpp"
#include "train/kernels/kernels.hpp"
#include "train/kernels/lanes.hpp"

namespace longgrain::LONGGRAIN_ISA {
namespace {

using std::int64_t;
using std::uint32_t;
using train::Pass;
using train::Update;

// Writes an aligned vector without first reading its line into the cache.
template <class T>
inline void store_past_cache(T* to, Vec<T> vector) {
#if defined(__AVX512F__) && LONGGRAIN_VECTOR_BYTES == 64
  _mm512_stream_si512(reinterpret_cast<__m512i*>(to), __builtin_bit_cast(__m512i, vector));
#elif defined(__AVX__) && LONGGRAIN_VECTOR_BYTES == 32
  _mm256_stream_si256(reinterpret_cast<__m256i*>(to), __builtin_bit_cast(__m256i, vector));
#elif defined(__SSE2__) && LONGGRAIN_VECTOR_BYTES == 16
  _mm_stream_si128(reinterpret_cast<__m128i*>(to), __builtin_bit_cast(__m128i, vector));
#else
  store(to, vector);
#endif
}

// Other threads may see such stores late, even behind a lock, until this is called.
inline void finish_stores_past_cache() {
#ifdef __SSE2__
  _mm_sfence();
#endif
}

// Adam's moments are not read until the next step, so fresh arrays for them can pass the cache by.
template <class T>
inline bool moments_pass_cache(const Pass<T>& pass) {
  const auto starts =
      reinterpret_cast<std::uintptr_t>(pass.first) | reinterpret_cast<std::uintptr_t>(pass.second);
  return pass.before.first != pass.first && starts % 64 == 0;
}

template <class T, bool kWhole>
inline Vec<T> get(const Lanes<T, kWhole>& wire, const train::Copy<T>& copy) {
  if (copy.exact) return wire.get(copy.exact);
  return wire.get(copy.rounded);
}

template <class T, bool kWhole>
inline Vec<T> after_sgd(const Pass<T>& pass, Lanes<T, kWhole> lanes, Vec<T> x, Vec<T> g) {
  const auto& c = pass.coefficients;
  if (pass.update == Update::kSgd) return x - (c.rate * g);
  const Vec<T> first = pass.update == Update::kMomentumStart
                           ? g
                           : (c.first_keep * lanes.get(pass.before.first)) + (c.first_gain * g);
  lanes.put(pass.first, first);
  return x - (c.rate * ((c.gradient_share * g) + (c.first_share * first)));
}

template <Update kUpdate, class T, bool kWhole>
inline Vec<T> after_adam(const Pass<T>& pass, Lanes<T, kWhole> lanes, Vec<T> x, Vec<T> g) {
  const auto& c = pass.coefficients;
  const Vec<T> first_kept = c.first_keep * lanes.get(pass.before.first);
  const Vec<T> second_kept = c.second_keep * lanes.get(pass.before.second);
  const Vec<T> m = first_kept + (c.first_gain * g);
  const Vec<T> v = second_kept + (c.second_gain * g * g);
  if constexpr (kUpdate == Update::kAdam) {
    if (kWhole && moments_pass_cache(pass)) {
      store_past_cache(pass.first + lanes.at, m);
      store_past_cache(pass.second + lanes.at, v);
    } else {
      lanes.put(pass.first, m);
      lanes.put(pass.second, v);
    }
  } else {
    Vec<T> mean = lanes.get(pass.before.window_mean) + (c.window_gain * g);
    if (pass.update == Update::kWindowEnd) {
      lanes.put(pass.first, first_kept + (c.first_gain * mean));
      lanes.put(pass.second, second_kept + (c.second_gain * mean * mean));
      mean = Vec<T>{};
    }
    lanes.put(pass.window_mean, mean);
  }
  return (c.shrink * x) - (c.rate * m / ((square_root<T>(v) * c.root_factor) + c.eps));
}

// Returns d^2. kUpdate is the first of its family; the branches within one always go the same way.
template <Update kUpdate, class T, bool kWhole>
[[gnu::always_inline]] inline Vec<T> advance(const Pass<T>& pass, Lanes<T, kWhole> lanes) {
  const Lanes<T, kWhole> wire{pass.offset + lanes.at, lanes.count};
  Vec<T> x = lanes.get(pass.before.parameter);
  Vec<T> d{};
  if (pass.source_count > 0) {
    const Vec<T> sent = pass.sent.exact || pass.sent.rounded ? get(wire, pass.sent) : x;
    for (int64_t j = 0; j < pass.source_count; ++j) {
      const auto& source = pass.sources[j];
      d += source.weight * ((source.scale * get(wire, source.values)) - sent);
    }
    x += d;
  }
  if constexpr (kUpdate != Update::kNone) {
    Vec<T> g = pass.coefficients.gradient_factor * lanes.get(pass.gradient);
    if (pass.coefficients.l2 != 0) g += pass.coefficients.l2 * x;
    if constexpr (kUpdate == Update::kSgd) {
      x = after_sgd(pass, lanes, x, g);
    } else {
      x = after_adam<kUpdate>(pass, lanes, x, g);
    }
  }
  lanes.put(pass.parameter, x);
  if (pass.outgoing) wire.put(pass.outgoing, x);
  if (pass.outgoing_rounded) {
    const auto narrow = __builtin_convertvector(x, Beside<float, T>);
    wire.put_rounded(pass.outgoing_rounded, __builtin_bit_cast(Beside<uint32_t, T>, narrow));
  }
  return d * d;
}

template <class T>
constexpr int64_t kLine = 64 / sizeof(T);  // Elements in a line of the cache.
constexpr int64_t kLinesAhead = 8;

// The processor's own prefetcher starts anew at each page of each of these many arrays.
template <Update kUpdate, class T>
inline void prefetch(const Pass<T>& pass, int64_t at) {
  const auto ahead = [](const auto* array, int64_t from) { __builtin_prefetch(array + from); };
  const auto ahead_on_wire = [&](const train::Copy<T>& copy) {
    if (copy.exact) ahead(copy.exact, pass.offset + at);
    if (copy.rounded) ahead(copy.rounded, pass.offset + at);
  };
  ahead(pass.before.parameter, at);
  ahead_on_wire(pass.sent);
  for (int64_t j = 0; j < pass.source_count; ++j) ahead_on_wire(pass.sources[j].values);
  if constexpr (kUpdate != Update::kNone) {
    ahead(pass.gradient, at);
    if (kUpdate >= Update::kAdam || pass.before.first) ahead(pass.before.first, at);
  }
  if constexpr (kUpdate >= Update::kAdam) ahead(pass.before.second, at);
  if constexpr (kUpdate > Update::kAdam) ahead(pass.before.window_mean, at);
}

template <class T>
inline Pass<T> with_before(Pass<T> pass) {
  auto& before = pass.before;
  if (!before.parameter) before.parameter = pass.parameter;
  if (!before.first) before.first = pass.first;
  if (!before.second) before.second = pass.second;
  if (!before.window_mean) before.window_mean = pass.window_mean;
  return pass;
}

// What a pass has beside its update. A pair is one exact peer, and an update in place.
enum class Wire : std::uint8_t { kNone, kPair, kPairAndCopy, kAny };

template <class T>
inline Wire wire_of(const Pass<T>& pass) {
  if (pass.source_count == 0 && !pass.outgoing && !pass.outgoing_rounded) return Wire::kNone;
  const auto& before = pass.before;
  const bool in_place = !before.parameter && !before.first && !before.second && !before.window_mean;
  if (pass.source_count != 1 || !pass.sources[0].values.exact || !in_place || pass.sent.rounded ||
      pass.outgoing_rounded || pass.sent.exact != pass.outgoing) {
    return Wire::kAny;
  }
  return pass.outgoing ? Wire::kPairAndCopy : Wire::kPair;
}

template <class T>
inline T* not_null(T* pointer) {
  if (!pointer) __builtin_unreachable();
  return pointer;
}

// With constants in their place, the tests for a mix and a copy leave the loop. They would take
// longer than its traffic.
template <Wire kWire, class T>
inline Pass<T> with_constants(Pass<T> pass, train::Source<T>& only) {
  if constexpr (kWire == Wire::kAny) return pass;
  pass.source_count = kWire == Wire::kNone ? 0 : 1;
  pass.outgoing = kWire == Wire::kPairAndCopy ? not_null(pass.outgoing) : nullptr;
  pass.outgoing_rounded = nullptr;
  pass.sent = {pass.outgoing, nullptr};
  if constexpr (kWire != Wire::kNone) {
    const auto& [values, weight, scale] = pass.sources[0];
    only = {{not_null(values.exact), nullptr}, weight, scale};
    pass.sources = &only;
    pass.before = {};
  }
  return pass;
}

template <Update kUpdate, Wire kWire, class T>
[[gnu::flatten]] double sweep(const Pass<T>& given) {
  // Copies that no store can alias.
  train::Source<T> only{};
  const Pass<T> pass = with_before(with_constants<kWire>(given, only));
  Vec<T> moved{};
  int64_t at = 0;
  for (; at + kLanes<T> <= pass.count; at += kLanes<T>) {
    if (at % kLine<T> == 0) prefetch<kUpdate>(pass, at + (kLinesAhead * kLine<T>));
    moved += advance<kUpdate>(pass, Lanes<T, true>{at, kLanes<T>});
  }
  if (at < pass.count) moved += advance<kUpdate>(pass, Lanes<T, false>{at, pass.count - at});
  if (kUpdate == Update::kAdam && moments_pass_cache(pass)) finish_stores_past_cache();
  return kWire == Wire::kNone ? 0 : sum_of_lanes<T>(moved);
}

template <Wire kWire, class T>
double update(const Pass<T>& pass) {
  if (pass.update < Update::kAdam) return sweep<Update::kSgd, kWire>(pass);
  if (pass.update == Update::kAdam) return sweep<Update::kAdam, kWire>(pass);
  return sweep<Update::kWindowInside, kWire>(pass);
}

template <class T>
double run(const Pass<T>& pass) {
  if (pass.update == Update::kNone) return sweep<Update::kNone, Wire::kAny>(pass);
  const Wire wire = wire_of(pass);
  if (wire == Wire::kNone) return update<Wire::kNone>(pass);
  if (wire == Wire::kPair) return update<Wire::kPair>(pass);
  if (wire == Wire::kPairAndCopy) return update<Wire::kPairAndCopy>(pass);
  return update<Wire::kAny>(pass);
}

}  // namespace

// NOLINTNEXTLINE(misc-use-internal-linkage)
train::Kernels train_kernels() { return {run<float>, run<double>}; }

}  // namespace longgrain::LONGGRAIN_ISA
