#pragma once

#include <span>
#include <vector>

#include "ot/types.hpp"

namespace longgrain::ot {

// One marginal, in the three forms that the solvers need.
struct Marginal {
  std::vector<double> weights;  // As the caller gave them.
  std::vector<Units> units;     // At least 1 wherever the weight is positive.
  std::vector<double> shares;   // Units out of a total of 1.
};

// Both marginals, with exactly the same number of units.
struct Masses {
  Marginal rows;
  Marginal columns;
  Units total_units = 0;

  // The mass that rounding in the weights may leave with no allowed pair to go by.
  Units rounding_units = 0;
};

// Checks the weights, and scales b to the total of a. An empty span means uniform with total 1.
// `precision` is the relative rounding error that each weight may carry.
Masses make_masses(std::span<const double> a, Index rows, std::span<const double> b, Index columns,
                   double precision);

}  // namespace longgrain::ot
