#include "sgd/linear/balance.hpp"

#include <algorithm>
#include <vector>

namespace longgrain::sgd {
namespace {

// Scales down the sign that outweighs the other.
void balance_signs(const Problem& problem, std::span<double> u, Context& context) {
  const auto total_of = [&](double sign) {
    return sum_over(context, problem.samples(), 1,
                    [&](Index at) { return problem.weight(at) * std::max(sign * u[at], 0.0); });
  };
  const double above = total_of(1);
  const double below = total_of(-1);
  const double keep_above = above > below ? below / above : 1;
  const double keep_below = below > above ? above / below : 1;
  for_each_index(context, problem.samples(), 1,
                 [&](Index at) { u[at] *= u[at] > 0 ? keep_above : keep_below; });
}

// Takes probability from the classes that are predicted too often, in proportion, and gives it to
// the others by what they lack.
void balance_classes(const Problem& problem, std::span<double> u, Context& context) {
  const Index classes = problem.outputs();
  std::vector<AccurateSum> lacking(classes);
  std::vector<double> predicted(classes);
  for (Index at = 0; at < problem.samples(); ++at) {
    context.monitor.poll_every(256, at);
    const double* own = &u[at * classes];
    for (Index k = 0; k < classes; ++k) {
      lacking[k].add(problem.weight(at) * own[k]);
      predicted[k] += problem.weight(at) * LossFunction::probability(own, problem.labels[at], k);
    }
  }
  std::vector<double> taken(classes);
  std::vector<double> given(classes);
  for (Index k = 0; k < classes; ++k) {
    const double lack = lacking[k].value();
    given[k] = std::max(lack, 0.0);
    taken[k] = lack < 0 ? std::min(-lack / predicted[k], 1.0) : 0;
  }
  const double all_given = accurate_sum(given);
  if (all_given == 0) return;
  for_each_index(context, problem.samples(), 2 * classes, [&](Index at) {
    double* own = &u[at * classes];
    double moved = 0;
    for (Index k = 0; k < classes; ++k) {
      const double share = taken[k] * LossFunction::probability(own, problem.labels[at], k);
      own[k] += share;
      moved += share;
    }
    for (Index k = 0; k < classes; ++k) own[k] -= moved * given[k] / all_given;
  });
}

}  // namespace

void balance(const Problem& problem, std::span<double> multipliers, Context& context) {
  if (problem.outputs() == 1) {
    balance_signs(problem, multipliers, context);
  } else {
    balance_classes(problem, multipliers, context);
  }
}

}  // namespace longgrain::sgd
