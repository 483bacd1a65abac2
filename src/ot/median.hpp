#pragma once

#include <algorithm>
#include <span>

namespace longgrain::ot {

// The upper one of an even number. It reorders the values, of which there must be some.
inline double median_of(std::span<double> values) {
  const auto middle = values.begin() + (std::ssize(values) / 2);
  std::ranges::nth_element(values, middle);
  return *middle;
}

}  // namespace longgrain::ot
