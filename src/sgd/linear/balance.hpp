#pragma once

#include <span>

#include "sgd/linear/problem.hpp"

namespace longgrain::sgd {

// With a free intercept, multipliers prove a bound only if their weighted sum is 0. This makes it
// so, keeps each within what its loss allows, and changes them little if they nearly balance.
void balance(const Problem& problem, std::span<double> multipliers, Context& context);

}  // namespace longgrain::sgd
