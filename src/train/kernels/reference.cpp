#include <bit>
#include <cmath>

#include "base/isa.hpp"
#include "train/kernels/kernels.hpp"

namespace longgrain::reference {
namespace {

using std::int64_t;
using std::uint32_t;
using train::Pass;
using train::Update;

// To nearest, ties to even.
std::uint16_t to_bfloat16(float value) {
  if (std::isnan(value)) return 0x7fc0;
  const auto bits = std::bit_cast<uint32_t>(value);
  return (bits + 0x7fffU + ((bits >> 16U) & 1U)) >> 16U;
}

template <class T>
T read(const train::Copy<T>& copy, int64_t at) {
  return copy.exact ? copy.exact[at] : std::bit_cast<float>(uint32_t{copy.rounded[at]} << 16U);
}

template <class T>
T old(const T* before, const T* in_place, int64_t i) {
  return before ? before[i] : in_place[i];
}

template <class T>
T after_sgd(const Pass<T>& pass, int64_t i, T x, T g) {
  const auto& c = pass.coefficients;
  if (pass.update == Update::kSgd) return x - (c.rate * g);
  pass.first[i] = pass.update == Update::kMomentumStart
                      ? g
                      : (c.first_keep * old(pass.before.first, pass.first, i)) + (c.first_gain * g);
  return x - (c.rate * ((c.gradient_share * g) + (c.first_share * pass.first[i])));
}

template <class T>
T after_adam(const Pass<T>& pass, int64_t i, T x, T g) {
  const auto& c = pass.coefficients;
  const T first_kept = c.first_keep * old(pass.before.first, pass.first, i);
  const T second_kept = c.second_keep * old(pass.before.second, pass.second, i);
  const T m = first_kept + (c.first_gain * g);
  const T v = second_kept + (c.second_gain * g * g);
  if (pass.update == Update::kAdam) {
    pass.first[i] = m;
    pass.second[i] = v;
  } else {
    pass.window_mean[i] = old(pass.before.window_mean, pass.window_mean, i) + (c.window_gain * g);
  }
  if (pass.update == Update::kWindowEnd) {
    const T mean = pass.window_mean[i];
    pass.first[i] = first_kept + (c.first_gain * mean);
    pass.second[i] = second_kept + (c.second_gain * mean * mean);
    pass.window_mean[i] = 0;
  }
  return (c.shrink * x) - (c.rate * m / ((std::sqrt(v) * c.root_factor) + c.eps));
}

template <class T>
double run(const Pass<T>& pass) {
  double moved = 0;
  for (int64_t i = 0; i < pass.count; ++i) {
    const int64_t at = pass.offset + i;
    T x = old(pass.before.parameter, pass.parameter, i);
    if (pass.source_count > 0) {
      const T sent = pass.sent.exact || pass.sent.rounded ? read(pass.sent, at) : x;
      T d = 0;
      for (int64_t j = 0; j < pass.source_count; ++j) {
        const auto& source = pass.sources[j];
        d += source.weight * ((source.scale * read(source.values, at)) - sent);
      }
      x += d;
      moved += d * d;
    }
    if (pass.update != Update::kNone) {
      T g = pass.coefficients.gradient_factor * pass.gradient[i];
      if (pass.coefficients.l2 != 0) g += pass.coefficients.l2 * x;
      x = pass.update < Update::kAdam ? after_sgd(pass, i, x, g) : after_adam(pass, i, x, g);
    }
    pass.parameter[i] = x;
    if (pass.outgoing) pass.outgoing[at] = x;
    if (pass.outgoing_rounded) pass.outgoing_rounded[at] = to_bfloat16(static_cast<float>(x));
  }
  return moved;
}

}  // namespace

train::Kernels train_kernels() { return {run<float>, run<double>}; }

}  // namespace longgrain::reference

namespace longgrain::train {

Kernels kernels_for(Isa isa) {
#ifdef LONGGRAIN_X86_KERNELS
  if (isa == Isa::kAvx512) return avx512::train_kernels();
  if (isa == Isa::kAvx2) return avx2::train_kernels();
#endif
  return isa == Isa::kReference ? reference::train_kernels() : baseline::train_kernels();
}

}  // namespace longgrain::train
