// The rules for single arguments.
#pragma once

#include <cmath>
#include <string_view>

#include "base/text.hpp"

namespace longgrain {

inline void require_nonnegative(std::string_view name, double value) {
  if (!std::isfinite(value) || value < 0) {
    reject(name, " is ", value, ", but must be finite and at least 0");
  }
}

inline void require_fraction(std::string_view name, double value) {
  if (std::isnan(value) || value < 0 || value > 1) {
    reject(name, " is ", value, ", but must be from 0 to 1");
  }
}

inline void require_count(std::string_view name, long long value) {
  if (value < 1) reject(name, " is ", value, ", but must be at least 1");
}

}  // namespace longgrain
