// The contract of the fused pass. For each element, with s the copy that was sent, or else x:
//
//   d = sum_j weight_j (scale_j q_j - s)        x += d
//   g = gradient_factor gradient + l2 x
//
//   SGD    first = first_keep first + first_gain g            (with momentum)
//          x -= rate (gradient_share g + first_share first)
//   Adam   m = first_keep first + first_gain g,   v = second_keep second + second_gain g^2
//          x = shrink x - rate m / (sqrt(v) root_factor + eps)
//
//   outgoing = x
//
// AdamW with one exact peer reads five arrays and writes four. A mix, an update and a copy apart
// from each other read seven and write five.
#pragma once

#include <cstdint>

namespace longgrain {

enum class Isa : std::uint8_t;

namespace train {

enum class Update : std::uint8_t {
  kNone,
  kSgd,
  kMomentumStart,  // first = g, and is not read.
  kMomentum,
  kAdam,          // Stores m and v.
  kWindowInside,  // Stores neither; window_mean += window_gain g.
  kWindowEnd,     // The same; then the moments advance by window_mean, which returns to zero.
};

template <class T>
struct Coefficients {
  T gradient_factor, l2, rate;
  T first_keep, first_gain;
  T gradient_share, first_share;
  T second_keep, second_gain, shrink, root_factor, eps, window_gain;
};

// At most one of the two is set.
template <class T>
struct Copy {
  const T* exact;
  const std::uint16_t* rounded;
};

template <class T>
struct Source {
  Copy<T> values;
  T weight, scale;
};

// Where the old state is read, if it is to be kept. An array that is null is updated in place.
template <class T>
struct Before {
  const T* parameter;
  const T* first;
  const T* second;
  const T* window_mean;
};

template <class T>
struct Pass {
  std::int64_t count;
  T* parameter;
  const T* gradient;
  T* first;
  T* second;
  T* window_mean;
  Update update;
  Coefficients<T> coefficients;

  std::int64_t offset;  // Into all that follows.
  const Source<T>* sources;
  std::int64_t source_count;
  Copy<T> sent;
  T* outgoing;
  std::uint16_t* outgoing_rounded;

  Before<T> before;
};

// Each returns the sum of d^2.
struct Kernels {
  double (*pass_float)(const Pass<float>& pass);
  double (*pass_double)(const Pass<double>& pass);
};

Kernels kernels_for(Isa isa);

}  // namespace train
}  // namespace longgrain

#define LONGGRAIN_DECLARE_TRAIN_KERNELS(isa) \
  namespace longgrain::isa {                 \
  train::Kernels train_kernels();            \
  }

LONGGRAIN_DECLARE_TRAIN_KERNELS(reference)
LONGGRAIN_DECLARE_TRAIN_KERNELS(baseline)
LONGGRAIN_DECLARE_TRAIN_KERNELS(avx2)
LONGGRAIN_DECLARE_TRAIN_KERNELS(avx512)
