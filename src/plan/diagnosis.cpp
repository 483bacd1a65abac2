#include "plan/diagnosis.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/text.hpp"
#include "plan/resources.hpp"

namespace longgrain::plan {

Diagnosis::Diagnosis(const machine::Profile& profile, double slack)
    : profile_(&profile),
      slack_(slack),
      one_node_(count_nodes(profile.network) == 1),
      bandwidth_(
          (one_node_ ? profile.network.within_node : profile.network.between_nodes).bandwidth) {
  require_positive(one_node_ ? "within_node.bandwidth" : "between_nodes.bandwidth", bandwidth_);
}

TrainingChoice Diagnosis::examine(const StepOn& step_on, double compute_seconds) const {
  TrainingChoice choice;
  for (std::size_t at = 0; at < kBandwidthFactors.size(); ++at) {
    const double seconds = step_on(with_links_slowed(1 / kBandwidthFactors.at(at)));
    choice.seconds_by_bandwidth.at(at) = seconds;
    if (kBandwidthFactors.at(at) == 1) choice.step_seconds = seconds;
  }
  choice.compute_seconds = compute_seconds;
  choice.communication_seconds = std::max(choice.step_seconds - compute_seconds, 0.0);
  if (choice.communication_seconds > slack_ * compute_seconds) {
    choice.bottleneck = most_felt(step_on);
  }
  choice.hiding_bandwidth = hiding_bandwidth(step_on, choice);
  return choice;
}

TrainingChoice Diagnosis::observed(TrainingChoice steady, double step_seconds,
                                   bool has_stragglers) const {
  TrainingChoice choice = std::move(steady);
  choice.step_seconds = step_seconds;
  choice.compute_seconds = std::min(choice.compute_seconds, step_seconds);
  const double rest = step_seconds - choice.compute_seconds;
  choice.communication_seconds =
      has_stragglers ? std::min(choice.communication_seconds, rest) : rest;
  choice.straggler_seconds = rest - choice.communication_seconds;
  if (choice.straggler_seconds >
      std::max(choice.communication_seconds, slack_ * choice.compute_seconds)) {
    choice.bottleneck = Bottleneck::kStragglers;
  }
  return choice;
}

machine::Profile Diagnosis::with_links_slowed(double factor) const {
  if (one_node_) return slowed(*profile_, Bottleneck::kWithinNode, factor);
  return slowed(slowed(*profile_, Bottleneck::kBetweenNodes, factor), Bottleneck::kUplink, factor);
}

// Slowing a resource shows even where two limit alike, and speeding either up would gain nothing.
Bottleneck Diagnosis::most_felt(const StepOn& step_on) const {
  constexpr double kRounding = 1 + 1e-12;
  Bottleneck found = Bottleneck::kCompute;
  double longest = 0;
  for (const Bottleneck resource : kResources) {
    if (resource == Bottleneck::kCompute) continue;  // A step's compute is given, not modelled.
    const double seconds = step_on(slowed(*profile_, resource, kNudge));
    if (seconds > kRounding * longest) {
      longest = seconds;
      found = resource;
    }
  }
  return found;
}

// A step is convex and piecewise linear in the links' slowness. So a secant through two points that
// are too slow lands on the answer or short of it, and on it once both lie on the last piece.
std::optional<double> Diagnosis::hiding_bandwidth(const StepOn& step_on,
                                                  const TrainingChoice& steady) const {
  constexpr int kMostTries = 40;
  constexpr double kClose = 1e-6;
  const double goal = (1 + slack_) * steady.compute_seconds;
  const double passes = goal * (1 + kClose);
  std::map<double, double> too_slow;  // Seconds, by slowness.
  for (std::size_t at = 0; at < kBandwidthFactors.size(); ++at) {
    const double seconds = steady.seconds_by_bandwidth.at(at);
    if (seconds > passes) too_slow[1 / kBandwidthFactors.at(at)] = seconds;
  }
  const bool none_passes = too_slow.size() == kBandwidthFactors.size();
  if (none_passes && step_on(with_links_slowed(0)) >= goal) return std::nullopt;

  double slowness = 1 / kBandwidthFactors.front();
  for (int tries = 0; tries < kMostTries; ++tries) {
    const bool aimed = too_slow.size() >= 2;
    if (aimed) {
      const auto [near, near_seconds] = *too_slow.begin();
      const auto [far, far_seconds] = *std::next(too_slow.begin());
      slowness = near - ((near_seconds - goal) * (far - near) / (far_seconds - near_seconds));
      if (!std::isfinite(slowness) || slowness <= 0) return std::nullopt;
    } else {
      slowness *= 4;
    }
    const double seconds = step_on(with_links_slowed(slowness));
    if (seconds > passes) {
      too_slow[slowness] = seconds;
    } else if (aimed) {
      break;
    }
  }
  return bandwidth_ / slowness;
}

}  // namespace longgrain::plan
