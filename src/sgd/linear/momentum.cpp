#include "sgd/linear/momentum.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "sgd/linear/row_products.hpp"
#include "sgd/views.hpp"

namespace longgrain::sgd {

void Momentum::push(std::span<double> multipliers, std::span<double> combined,
                    std::optional<std::span<const Index>> only, double fall) {
  constexpr double kSlow = 0.5;
  constexpr double kMost = 0.7;  // More feeds the noise that each epoch's new order brings.
  const Index count = only ? std::ssize(*only) : problem_.samples();
  const bool costs_more_than_an_epoch = 4 * problem_.point_size() > count * problem_.row_time();
  if (costs_more_than_an_epoch || (epochs_ == 0 && fall < kSlow)) {
    stop();
    return;
  }
  if (earlier_combined_.size() == 0) {
    earlier_multipliers_ = Vector(std::ssize(multipliers));
    earlier_combined_ = Vector(std::ssize(combined));
  }
  if (fall > 1) epochs_ = (epochs_ + 1) / 2;
  const auto epochs = static_cast<double>(epochs_);
  const double share = std::min(epochs / (epochs + 3), kMost);
  if (share < kMost) ++epochs_;

  for_each_index(context_, std::ssize(combined), 1, [&](Index at) {
    combined[at] += share * (combined[at] - std::exchange(earlier_combined_[at], combined[at]));
  });
  const Index outputs = problem_.outputs();
  std::vector<double> lost(outputs);
  for (Index at = 0; at < count; ++at) {
    context_.monitor.poll_every(4096, at);
    const Index sample = only ? (*only)[at] : at;
    if (!push_sample(sample, share, &multipliers[sample * outputs], lost.data())) continue;
    for (double& number : lost) number *= -problem_.weight(sample);
    add_row(problem_, problem_.rows.read(sample, 0), OwnView{combined.data()}, outputs,
            lost.data());
  }
}

bool Momentum::push_sample(Index sample, double share, double* u, double* lost) {
  const Index outputs = problem_.outputs();
  const double y = problem_.labels[sample];
  double* earlier = &earlier_multipliers_[sample * outputs];
  for (Index k = 0; k < outputs; ++k) lost[k] = share * (u[k] - std::exchange(earlier[k], u[k]));
  if (outputs == 1) {
    const double wanted = *u + *lost;
    *u = problem_.loss.nearest_multiplier(wanted, y);
    *lost = wanted - *u;
    return *lost != 0;
  }
  for (Index k = 0; k < outputs; ++k) {
    if (lost[k] > LossFunction::probability(u, y, k)) return true;
  }
  for (Index k = 0; k < outputs; ++k) u[k] += lost[k];
  return false;
}

}  // namespace longgrain::sgd
