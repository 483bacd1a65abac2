// A step of dual coordinate descent (Hsieh et al. 2008; Shalev-Shwartz and Zhang 2013; in parallel,
// Hsieh, Yu and Dhillon 2015). It moves one sample's multipliers u_i towards those that fit its
// scores, as far as is sure to raise the dual. The variables are v = sum_i weight_i x_i u_i', from
// which the weights are soft_threshold(v, l1) / l2. Being linear in u, they can be added up in any
// order, so changes that a thread has held back are still right.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include "sgd/linear/row_steps.hpp"

namespace longgrain::sgd {

class DualSteps final : public StepsOf<DualSteps, RowSteps<Steps>> {
 public:
  struct alignas(128) Tally {
    double gap = 0;  // About each sample's share of it, just before its step.
    double squared_violations = 0;
    double moves = 0;
  };

  DualSteps(const Problem& problem, std::span<double> multipliers, int parts)
      : idle(problem.loss.has_flat_part() ? problem.samples() : 0),
        multipliers_(multipliers.data()),
        tallies_(parts) {
    attach(problem, parts);
  }

  // The sum since the last call.
  Tally take_tally() {
    Tally sum;
    for (Tally& tally : tallies_) {
      sum.gap += tally.gap;
      sum.squared_violations += tally.squared_violations;
      sum.moves += tally.moves;
      tally = {};
    }
    return sum;
  }

  // Whether the multiplier is at a bound, and the margin is too far from 1 to move it soon.
  [[nodiscard]] bool rests(double a, double shortfall) const {
    return a == 0 ? shortfall < -safe_distance
                  : a == 1 && shortfall > safe_distance && !problem().loss.smooth();
  }

  template <class View>
  void step(const Index* terms, int part, const View& view) {
    const Row row = next_row(terms, part, view.values, problem().outputs(), multipliers_);
    with_outputs(problem().outputs(),
                 [&](auto outputs) { step_on(*terms, row, part, view, outputs); });
  }

  double safe_distance = std::numeric_limits<double>::infinity();
  std::vector<std::uint8_t> idle;  // Whether each sample rested at its latest step.

 private:
  template <class View, class Outputs>
  void step_on(Index sample, Row row, int part, const View& view, Outputs outputs) {
    const Problem& data = problem();
    const double weight = data.weight(sample);
    const double l1 = data.penalty.l1;
    const double inverse_l2 = 1 / data.penalty.l2;
    double* z = scratch(part);
    double* intercepts = view.at(data.features(), outputs);
    for (Index k = 0; k < outputs; ++k) {
      z[k] = data.scaling *
             soft_threshold(view.load(intercepts + k), data.penalty_of(data.features()).l1);
    }
    if (l1 == 0) {
      add_scores(row, view, outputs, outputs, [](double v) { return v; }, z);
    } else {
      add_scores(row, view, outputs, outputs, [l1](double v) { return soft_threshold(v, l1); }, z);
    }
    for (Index k = 0; k < outputs; ++k) z[k] *= inverse_l2;

    // How much the sample's own scores answer to its multipliers.
    const double response =
        weight * (data.row_squares[sample] + (data.scaling * data.scaling)) * inverse_l2;
    double* u = multipliers_ + (sample * outputs);
    Tally& tally = tallies_[part];
    if (data.loss.has_flat_part()) {
      const double next = next_for_hinges(sample, *z, *u, response, tally);
      if (next == *u) return;
      *z = weight * (next - *u);
      *u = next;
    } else {
      const double share = share_for_smooth(sample, z, u, response, outputs, tally);
      for (Index k = 0; k < outputs; ++k) {
        u[k] += share * z[k];
        z[k] *= share * weight;
      }
    }
    add_row(data, row, view, outputs, z);
  }

  // The exact maximum, in a = y u.
  double next_for_hinges(Index sample, double z, double u, double response, Tally& tally) {
    const double y = problem().labels[sample];
    const double a = y * u;
    const double shortfall = 1 - (y * z);
    const bool squared = problem().loss.smooth();
    const double violation = squared ? shortfall - (a / 2) : shortfall;
    const double next = squared ? std::max(a + (violation / (response + 0.5)), 0.0)
                                : std::clamp(a + (violation / (response + 1e-300)), 0.0, 1.0);
    idle[sample] = rests(a, shortfall) ? 1 : 0;
    if (next == a) return u;
    tally.gap += problem().weight(sample) * problem().loss.gap(&z, y, &u, 1);
    tally.squared_violations += violation * violation;
    ++tally.moves;
    return y * next;
  }

  // Turns z into the way from u to the multipliers that fit it, and returns how much of it to go.
  // That comes from the loss's greatest curvature on the way, so it ends as a Newton step.
  template <class Outputs>
  double share_for_smooth(Index sample, double* z, const double* u, double response,
                          Outputs outputs, Tally& tally) {
    constexpr double kTiny = 1e-300;
    const LossFunction& loss = problem().loss;
    const double y = problem().labels[sample];
    loss.multipliers(z, y, z);
    double curvature = 1;
    if (loss.kind == Loss::kLogistic) {
      const double nearest_half =
          std::clamp(0.5, std::min(y * *z, y * *u), std::max(y * *z, y * *u));
      curvature = std::max(nearest_half * (1 - nearest_half), kTiny);
    }
    double squares = 0;
    double weighed = kTiny;
    for (Index k = 0; k < outputs; ++k) {
      const double way = z[k] - u[k];
      squares += way * way;
      if (outputs > 1) {
        weighed += way * way /
                   std::max({LossFunction::probability(z, y, k), LossFunction::probability(u, y, k),
                             kTiny});
      }
      z[k] = way;
    }
    if (outputs > 1) curvature = std::clamp(squares / weighed, kTiny, loss.curvature());
    tally.gap += problem().weight(sample) * squares / (2 * curvature);
    return 1 / (1 + (response * curvature));
  }

  double* multipliers_;
  std::vector<Tally> tallies_;
};

}  // namespace longgrain::sgd
