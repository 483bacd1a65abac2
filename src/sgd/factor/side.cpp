#include "sgd/factor/side.hpp"

#include <algorithm>
#include <cmath>

#include "base/scramble.hpp"

namespace longgrain::sgd::factor {

Side::Side(std::span<const Index> counts, const Stripes& stripes, int rank, Context& context)
    : stripes_(&stripes),
      context_(&context),
      size_(std::ssize(counts)),
      rank_(rank),
      stride_(stride_for(rank)),
      parts_(context.parts_for_pass(size_, stride_)),
      counts_(size_),
      rows_(size_),
      saved_rows_(size_),
      factors_((size_ * stride_) + 1),
      saved_factors_((size_ * stride_) + 1) {
  std::ranges::transform(stripes.original, counts_.begin(),
                         [&](std::int32_t number) { return static_cast<float>(counts[number]); });
}

template <class Task>
void Side::for_rows(const Task& task) {
  context_->sweep(parts_, size_, 16 + (2 * stride_), [&](int part, Range range) {
    for (Index place = range.begin; place < range.end; ++place) {
      task(part, place, std::span(factors_.data() + (place * stride_), rank_));
    }
  });
}

void Side::randomise(double length, std::uint64_t seed) {
  for_rows([&](int /*part*/, Index place, std::span<float> factors) {
    if (counts_[place] == 0) return;
    const double width = length * std::sqrt(12 / static_cast<double>(rank_));
    std::uint64_t key = scramble(seed) + (stripes_->original[place] * rank_);
    for (float& factor : factors) {
      factor = static_cast<float>(width * (scrambled_fraction(key++) - 0.5));
    }
  });
}

// A row with many ratings moves far in an epoch even on short steps, and long ones only add noise.
void Side::set_steps(double step, const Penalties& penalties) {
  constexpr double kManyRatings = 30;
  // An epoch at a rate of 1 takes a bias most of the way to its optimum.
  const double bias_rate = std::min(1.0, 4 * step);
  for_rows([&](int /*part*/, Index place, std::span<float> /*factors*/) {
    const double count = std::max(counts_[place], 1.0F);
    const double own_step = step / std::sqrt(1 + (count / kManyRatings));
    const double bias_step = bias_rate / (count + penalties.bias + 1);
    Row& row = rows_[place];
    row.step = static_cast<float>(own_step);
    row.keep =
        static_cast<float>(std::max(0.0, 1 - (own_step * penalties.on_factors(count) / count)));
    row.bias_step = static_cast<float>(bias_step);
    row.bias_keep = static_cast<float>(1 - (bias_step * penalties.bias / count));
  });
}

double Side::charge(const Penalties& penalties) {
  struct alignas(64) Sum {
    double value = 0;
  };
  std::vector<Sum> sums(parts_);
  const auto products = kernels_for(context_->isa).products;
  for_rows([&](int part, Index place, std::span<float> factors) {
    float squares = 0;
    products(factors.data(), factors.data(), 1, stride_, &squares);
    const double bias = rows_[place].bias;
    sums[part].value +=
        (penalties.on_factors(counts_[place]) * squares) + (penalties.bias * bias * bias);
  });
  double total = 0;
  for (const Sum& sum : sums) total += sum.value;
  return total / 2;
}

void Side::save() {
  for_rows([&](int /*part*/, Index place, std::span<float> factors) {
    saved_rows_[place] = rows_[place];
    std::ranges::copy(factors, saved_factors_.data() + (place * stride_));
  });
}

// The padding too, which an overflow turns to NaN.
void Side::restore() {
  for_rows([&](int /*part*/, Index place, std::span<float> factors) {
    rows_[place] = saved_rows_[place];
    std::copy_n(saved_factors_.data() + (place * stride_), stride_, factors.data());
  });
}

void Side::write(double scale, std::vector<float>& biases, std::vector<float>& factors) {
  biases.resize(size_);
  factors.resize(size_ * rank_);
  const auto root = static_cast<float>(std::sqrt(scale));
  for_rows([&](int /*part*/, Index place, std::span<float> own) {
    const Index number = stripes_->original[place];
    biases[number] = static_cast<float>(scale * rows_[place].bias);
    std::ranges::transform(own, factors.begin() + (number * rank_),
                           [&](float factor) { return root * factor; });
  });
}

}  // namespace longgrain::sgd::factor
