#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include "base/index.hpp"

namespace longgrain::ot {

// A row or a column. 32 bits, because the sparse structures are bound by cache.
using Node = std::int32_t;

// Mass as a whole number of tiny units, so that flows add and cancel exactly.
using Units = std::int64_t;

// A cost or a potential in fixed point.
using Ticks = std::int64_t;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kEpsilon = std::numeric_limits<double>::epsilon();

// A reduced cost from here up counts as forbidden, since sums of such costs would overflow.
constexpr double kLargestCost = 1e290;

// A pair this many times dearer than anything in use was meant as forbidden. It carries mass if it
// must, but never a mere rounding error.
constexpr double kHugeRatio = 0x1p20;

// The potential of a row or column that takes no part, such as one with no mass. Its reduced
// costs are +infinity, so every pass skips it with no test.
constexpr double kAbsent = -kInfinity;

// [x]_+ of a finite x. Compilers turn std::max into a branch, and these signs cannot be predicted.
inline double positive_part(double x) { return (x + std::abs(x)) / 2; }

struct Potentials {
  std::vector<double> u;
  std::vector<double> v;
};

struct Pair {
  Node row;
  Node column;
};

// A pair, its cost as the cost source gives it, and its share of a total mass of 1.
struct Arc {
  Node row = 0;
  Node column = 0;
  double cost = 0;
  double flow = 0;

  [[nodiscard]] double reduced_cost(const Potentials& potentials) const {
    return (cost - potentials.v[column]) - potentials.u[row];
  }
};

// An entry of a plan that is exact in units.
struct Shipment {
  Node row = 0;
  Node column = 0;
  double cost = 0;
  Units units = 0;
};

}  // namespace longgrain::ot
