// Potentials that satisfy u + v <= C, and so prove a lower bound.
#pragma once

#include <span>
#include <vector>

#include "ot/problem.hpp"

namespace longgrain::ot {

// Marks the nodes with no mass as absent, and gives 0 to those that a c-transform left unbounded.
std::vector<double> for_nodes_with_mass(std::vector<double> potentials,
                                        std::span<const double> masses);

// 0 for every node with mass.
Potentials zero_potentials(const Problem& problem);

// Keeps v, and takes the best u for it.
Potentials potentials_from_columns(const Problem& problem, std::vector<double> v, Context& context);

// u from the row minima, and v from the column minima of what remains. In a partial problem, only
// as far as the cheapest rows and columns need to hold the mass.
Potentials minima_potentials(const Problem& problem, Context& context);

// a'u + b'v
double lower_bound(const Problem& problem, const Potentials& potentials);

// a'|u| + b'|v|: the size of the numbers that a bound is made of.
double mean_magnitude(const Problem& problem, const Potentials& potentials);

}  // namespace longgrain::ot
