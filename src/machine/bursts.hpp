// Timing a link past the burst that a rate limiter lets through at once.
#pragma once

#include <algorithm>

namespace longgrain::machine {

// The seconds that a transfer would take at the rate of its second half. That cancels latency, and
// a burst within the first half. The clamp bounds the harm of noise.
inline double steady_seconds(double whole, double first_half) {
  return std::clamp(2 * (whole - first_half), 0.7 * whole, 1.3 * whole);
}

}  // namespace longgrain::machine
