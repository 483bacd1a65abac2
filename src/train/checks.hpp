#pragma once

#include <cmath>

#include "base/text.hpp"

namespace longgrain::train {

inline void require_nonnegative(const char* name, double value) {
  if (!std::isfinite(value) || value < 0) {
    reject(name, " is ", value, ", but must be finite and at least 0");
  }
}

inline void require_fraction(const char* name, double value) {
  if (std::isnan(value) || value < 0 || value > 1) {
    reject(name, " is ", value, ", but must be from 0 to 1");
  }
}

inline void require_count(const char* name, long long value) {
  if (value < 1) reject(name, " is ", value, ", but must be at least 1");
}

}  // namespace longgrain::train
