#include "ot/potentials.hpp"

#include <cmath>
#include <utility>

#include "ot/cost/passes.hpp"

namespace longgrain::ot {
namespace {

template <class Term>
double weighted_sum(const Problem& problem, const Potentials& potentials, const Term& term) {
  double sum = 0;
  for (Index i = 0; i < problem.rows(); ++i) {
    if (problem.a[i] > 0) sum += problem.a[i] * term(potentials.u[i]);
  }
  for (Index j = 0; j < problem.columns(); ++j) {
    if (problem.b[j] > 0) sum += problem.b[j] * term(potentials.v[j]);
  }
  return sum;
}

}  // namespace

std::vector<double> for_nodes_with_mass(std::vector<double> potentials,
                                        std::span<const double> masses) {
  for (std::size_t node = 0; node < masses.size(); ++node) {
    if (masses[node] == 0) {
      potentials[node] = kAbsent;
    } else if (!(std::abs(potentials[node]) < 4 * kLargestCost)) {
      potentials[node] = 0;
    }
  }
  return potentials;
}

Potentials zero_potentials(const Problem& problem) {
  return {for_nodes_with_mass(std::vector<double>(problem.rows()), problem.a),
          for_nodes_with_mass(std::vector<double>(problem.columns()), problem.b)};
}

Potentials potentials_from_columns(const Problem& problem, std::vector<double> v,
                                   Context& context) {
  v = for_nodes_with_mass(std::move(v), problem.b);
  return {for_nodes_with_mass(row_transform(*problem.cost, v, context), problem.a), std::move(v)};
}

Potentials potentials_from_rows(const Problem& problem, std::span<const double> u,
                                Context& context) {
  return potentials_from_columns(problem, column_transform(*problem.cost, u, context), context);
}

Potentials minima_potentials(const Problem& problem, Context& context) {
  Potentials minima =
      potentials_from_columns(problem, std::vector<double>(problem.columns()), context);
  minima.v = for_nodes_with_mass(column_transform(*problem.cost, minima.u, context), problem.b);
  return minima;
}

double lower_bound(const Problem& problem, const Potentials& potentials) {
  return weighted_sum(problem, potentials, [](double value) { return value; });
}

double mean_magnitude(const Problem& problem, const Potentials& potentials) {
  return weighted_sum(problem, potentials, [](double value) { return std::abs(value); });
}

}  // namespace longgrain::ot
