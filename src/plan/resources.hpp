// The parts of a machine that can hold a job back, and what they cost.
#pragma once

#include <array>
#include <optional>

#include "longgrain/machine/profile.hpp"
#include "longgrain/plan/bottleneck.hpp"

namespace longgrain::plan {

// In the order in which ties are settled.
inline constexpr std::array kResources{Bottleneck::kBetweenNodes, Bottleneck::kUplink,
                                       Bottleneck::kWithinNode,   Bottleneck::kLatency,
                                       Bottleneck::kMemory,       Bottleneck::kCompute};

// Enough to rise above rounding, and too little to move the limit to another resource.
inline constexpr double kNudge = 1.001;

// With one resource taking `factor` times as long. At 0 it is free.
machine::Profile slowed(machine::Profile profile, Bottleneck resource, double factor);

int count_nodes(const machine::Network& network);

void require_positive(const char* name, std::optional<double> value);

inline double per_dollar(double per_second, double dollars_an_hour) {
  return 3600 * per_second / dollars_an_hour;
}

}  // namespace longgrain::plan
