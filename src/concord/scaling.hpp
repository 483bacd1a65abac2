#pragma once

#include <vector>

#include "concord/table.hpp"

namespace longgrain::concord {

// S is the mean of z z' over the samples, where z = (x - mean) factor.
struct Scaling {
  Units units;
  std::vector<double> factors;    // 0 for an isolated column.
  std::vector<double> variances;  // s_ii

  [[nodiscard]] bool is_isolated(Index variable) const { return factors[variable] == 0; }
};

// Collective. Throws std::invalid_argument for a constant column, unless it is to be isolated, and
// for a matrix that is plainly not a covariance.
Scaling measure(Job& job, const Table& table, bool standardize, bool isolate_constant);

// As Table::copy, with no gaps, of z / sqrt(n). So S sums the products of two lines.
void standardise(Context& context, const Table& table, const Scaling& scaling, Range samples,
                 Range variables, double* out);

}  // namespace longgrain::concord
