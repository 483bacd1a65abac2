#include "base/vec.hpp"
#include "sgd/factor/kernels/kernels.hpp"

namespace longgrain::LONGGRAIN_ISA {
namespace {

using sgd::factor::Entry;
using sgd::factor::kFloatsPerLine;
using sgd::factor::Row;
using sgd::factor::Tables;

constexpr int kWidth = kLanes<float>;

// `length` is a multiple of the vector's.
[[gnu::always_inline]] inline float dot(const float* left, const float* right,
                                        std::int64_t length) {
  if (length == 0) return 0;
  Vec<float> sum = load(left) * load(right);
#pragma GCC unroll 8
  for (std::int64_t k = kWidth; k < length; k += kWidth) sum += load(left + k) * load(right + k);
  return sum_of_lanes<float>(sum);
}

[[gnu::always_inline]] inline void prefetch(const Tables& tables, const Entry& entry,
                                            std::int64_t stride) {
  for (std::int64_t k = 0; k < stride; k += kFloatsPerLine) {
    __builtin_prefetch(tables.user_factors + (entry.user * stride) + k, 1);
    __builtin_prefetch(tables.item_factors + (entry.item * stride) + k, 1);
  }
  __builtin_prefetch(tables.users + entry.user, 1);
  __builtin_prefetch(tables.items + entry.item, 1);
}

[[gnu::always_inline]] inline float prediction(const Tables& tables, const Entry& entry,
                                               std::int64_t stride) {
  return (tables.users[entry.user].bias + tables.items[entry.item].bias) +
         dot(tables.user_factors + (entry.user * stride),
             tables.item_factors + (entry.item * stride), stride);
}

[[gnu::always_inline]] inline void update(const Tables& tables, const Entry& entry, float error,
                                          std::int64_t stride) {
  const Row user = tables.users[entry.user];
  const Row item = tables.items[entry.item];
  float* p = tables.user_factors + (entry.user * stride);
  float* q = tables.item_factors + (entry.item * stride);
  const float user_gain = user.step * error;
  const float item_gain = item.step * error;
#pragma GCC unroll 8
  for (std::int64_t k = 0; k < stride; k += kWidth) {
    const Vec<float> old_p = load(p + k);
    const Vec<float> old_q = load(q + k);
    store(p + k, (user.keep * old_p) + (user_gain * old_q));
    store(q + k, (item.keep * old_q) + (item_gain * old_p));
  }
  tables.users[entry.user].bias = (user.bias_keep * user.bias) + (user.bias_step * error);
  tables.items[entry.item].bias = (item.bias_keep * item.bias) + (item.bias_step * error);
}

// `tables` is a copy, which no store can alias. A block meets each of its rows first in memory, so
// the prefetch saves more than half the time.
[[gnu::always_inline]] inline void step_with_stride(const Tables tables, const Entry* entries,
                                                    std::int64_t count, std::int64_t stride) {
  constexpr std::int64_t kAhead = 12;
  for (std::int64_t at = 0; at < count; ++at) {
    if (at + kAhead < count) prefetch(tables, entries[at + kAhead], stride);
    const Entry entry = entries[at];
    update(tables, entry, entry.value - prediction(tables, entry, stride), stride);
  }
}

// A stride that the compiler knows leaves no inner loop.
void step(const Tables& tables, const Entry* entries, std::int64_t count) {
  if (tables.stride == 16) {
    step_with_stride(tables, entries, count, 16);
  } else if (tables.stride == 32) {
    step_with_stride(tables, entries, count, 32);
  } else {
    step_with_stride(tables, entries, count, tables.stride);
  }
}

double squared_error(const Tables& tables, const Entry* entries, std::int64_t count, float lowest,
                     float highest) {
  double sum = 0;
  for (std::int64_t at = 0; at < count; ++at) {
    const float predicted = prediction(tables, entries[at], tables.stride);
    const double error = entries[at].value - min(max(predicted, lowest), highest);
    sum += error * error;
  }
  return sum;
}

void products(const float* user, const float* items, std::int64_t count, std::int64_t rank,
              float* out) {
  const std::int64_t whole = rank - (rank % kWidth);
  for (std::int64_t i = 0; i < count; ++i) {
    const float* item = items + (i * rank);
    float sum = dot(user, item, whole);
    for (std::int64_t k = whole; k < rank; ++k) sum += user[k] * item[k];
    out[i] = sum;
  }
}

}  // namespace

// NOLINTNEXTLINE(misc-use-internal-linkage)
sgd::factor::Kernels factor_kernels() { return {step, squared_error, products}; }

}  // namespace longgrain::LONGGRAIN_ISA
