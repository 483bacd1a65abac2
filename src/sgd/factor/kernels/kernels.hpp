// The inner loops of factorization. A step on the rating z, whose user has factors p and bias b,
// and whose item has q and c, is
//
//   e = z - b - c - p . q
//   p = keep p + step e q        b = bias_keep b + bias_step e
//
// and likewise for the item, from the old p. It streams 12 bytes, and finds the rest in cache.
#pragma once

#include <cstdint>

namespace longgrain {

enum class Isa : std::uint8_t;

namespace sgd::factor {

// Factors are padded with zeros to whole cache lines, so that a step has no tail.
constexpr int kFloatsPerLine = 16;

struct Entry {
  std::int32_t user, item;
  float value;
};

// A user or an item: its bias, and the coefficients of its steps in this epoch.
struct Row {
  float bias, bias_step, bias_keep, step, keep;
};

struct Tables {
  Row* users;
  Row* items;
  float* user_factors;
  float* item_factors;
  std::int64_t stride;  // A multiple of kFloatsPerLine.
};

struct Kernels {
  void (*step)(const Tables& tables, const Entry* entries, std::int64_t count);

  // The sum of e^2, with the predictions clipped to [lowest, highest]. NaN is passed on.
  double (*squared_error)(const Tables& tables, const Entry* entries, std::int64_t count,
                          float lowest, float highest);

  // out[i] = user . items[i], where `items` is `count` rows of `rank`, with no padding.
  void (*products)(const float* user, const float* items, std::int64_t count, std::int64_t rank,
                   float* out);
};

Kernels kernels_for(Isa isa);

}  // namespace sgd::factor
}  // namespace longgrain

#define LONGGRAIN_DECLARE_FACTOR_KERNELS(isa) \
  namespace longgrain::isa {                  \
  sgd::factor::Kernels factor_kernels();      \
  }

LONGGRAIN_DECLARE_FACTOR_KERNELS(reference)
LONGGRAIN_DECLARE_FACTOR_KERNELS(baseline)
LONGGRAIN_DECLARE_FACTOR_KERNELS(avx2)
LONGGRAIN_DECLARE_FACTOR_KERNELS(avx512)
