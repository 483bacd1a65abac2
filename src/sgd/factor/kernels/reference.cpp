#include <algorithm>
#include <numeric>
#include <span>

#include "base/index.hpp"
#include "base/isa.hpp"
#include "sgd/factor/kernels/kernels.hpp"

namespace longgrain {
namespace {

using sgd::factor::Entry;
using sgd::factor::Row;
using sgd::factor::Tables;

float prediction(const Tables& tables, const Entry& entry) {
  const float* p = tables.user_factors + (entry.user * tables.stride);
  const float* q = tables.item_factors + (entry.item * tables.stride);
  return tables.users[entry.user].bias + tables.items[entry.item].bias +
         std::inner_product(p, p + tables.stride, q, 0.0F);
}

void step(const Tables& tables, const Entry* entries, Index count) {
  for (const Entry& entry : std::span(entries, count)) {
    const float error = entry.value - prediction(tables, entry);
    Row& user = tables.users[entry.user];
    Row& item = tables.items[entry.item];
    user.bias = (user.bias_keep * user.bias) + (user.bias_step * error);
    item.bias = (item.bias_keep * item.bias) + (item.bias_step * error);
    for (Index k = 0; k < tables.stride; ++k) {
      float& p = tables.user_factors[(entry.user * tables.stride) + k];
      float& q = tables.item_factors[(entry.item * tables.stride) + k];
      const float old_p = p;
      p = (user.keep * p) + (user.step * error * q);
      q = (item.keep * q) + (item.step * error * old_p);
    }
  }
}

double squared_error(const Tables& tables, const Entry* entries, Index count, float lowest,
                     float highest) {
  double sum = 0;
  for (const Entry& entry : std::span(entries, count)) {
    const double error = entry.value - std::clamp(prediction(tables, entry), lowest, highest);
    sum += error * error;
  }
  return sum;
}

void products(const float* user, const float* items, Index count, Index rank, float* out) {
  for (Index i = 0; i < count; ++i) {
    out[i] = std::inner_product(user, user + rank, items + (i * rank), 0.0F);
  }
}

}  // namespace

sgd::factor::Kernels reference::factor_kernels() { return {step, squared_error, products}; }

sgd::factor::Kernels sgd::factor::kernels_for(Isa isa) {
#ifdef LONGGRAIN_X86_KERNELS
  if (isa == Isa::kAvx512) return avx512::factor_kernels();
  if (isa == Isa::kAvx2) return avx2::factor_kernels();
#endif
  return isa == Isa::kReference ? reference::factor_kernels() : baseline::factor_kernels();
}

}  // namespace longgrain
