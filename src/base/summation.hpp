#pragma once

#include <span>

namespace longgrain {

// Returns the rounded sum, and adds to `lost` exactly what the rounding dropped (Knuth's TwoSum).
inline double two_sum(double first, double second, double& lost) {
  const double sum = first + second;
  const double second_share = sum - first;
  lost += (first - (sum - second_share)) + (second - second_share);
  return sum;
}

// value - (first + second), rounded once. The terms may be far larger than the result.
inline double less_sum(double value, double first, double second) {
  double lost = 0;
  const double sum = two_sum(first, second, lost);
  return (value - sum) - lost;
}

// A sum of finite terms, as accurate as if it were taken in twice the precision.
class AccurateSum {
 public:
  void add(double term) { sum_ = two_sum(sum_, term, lost_); }
  [[nodiscard]] double value() const { return sum_ + lost_; }

 private:
  double sum_ = 0;
  double lost_ = 0;
};

inline double accurate_sum(std::span<const double> terms) {
  AccurateSum sum;
  for (const double term : terms) sum.add(term);
  return sum.value();
}

}  // namespace longgrain
