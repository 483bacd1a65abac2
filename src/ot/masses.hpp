#pragma once

#include <span>
#include <vector>

#include "ot/types.hpp"

namespace longgrain::ot {

constexpr int kUnitBits = 61;  // The total is under 2^61, so sums of two totals cannot overflow.

// One marginal, in the three forms that the solvers need.
struct Marginal {
  std::vector<double> weights;  // As the caller gave them.
  std::vector<Units> units;     // At least 1 wherever the weight is positive.
  std::vector<double> shares;   // Units out of a total of 1.

  void set_shares(Units total);
};

// Both marginals, with exactly the same number of units.
struct Masses {
  Marginal rows;
  Marginal columns;
  Units total_units = 0;

  // The mass that rounding in the weights may leave with no allowed pair to go by.
  Units rounding_units = 0;

  bool bordered = false;  // See make_partial_masses.
};

// The caller's weights, checked. An empty span means uniform with total 1.
struct Weights {
  Weights(std::span<const double> given_a, Index rows, std::span<const double> given_b,
          Index columns);

  std::vector<double> a;
  std::vector<double> b;
  double total_a;
  double total_b;
};

// Checks the weights, and scales b to the total of a.
// `precision` is the relative rounding error that each weight may carry.
Masses make_masses(std::span<const double> a, Index rows, std::span<const double> b, Index columns,
                   double precision);

// Checks the mass that partial transport is to move. One that is all of a side but for rounding
// becomes exactly that.
double checked_mass(double mass, const Weights& weights, double precision);

// Partial transport as a balanced problem. A last column takes what the rows keep, and a last row
// supplies what the columns go without. Weights are capped at twice the mass, which changes no
// plan, and keeps a huge weight from swamping the digits of the mass.
Masses make_partial_masses(Weights weights, double mass, double precision);

}  // namespace longgrain::ot
