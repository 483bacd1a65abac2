#include "ot/potentials.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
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

// Caps the minima of a partial problem's side at that of the last node needed, if the cheapest ones
// were to move all the mass. Returns the cap. `unused` is the mass that the side may keep.
double cap_minima(std::vector<double>& minima, std::span<const double> masses, double unused) {
  std::vector<Node> dearest_first;
  for (Node node = 0; node + 1 < std::ssize(masses); ++node) {
    if (masses[node] > 0 && minima[node] >= kLargestCost) unused -= masses[node];
    if (masses[node] > 0 && minima[node] < kLargestCost) dearest_first.push_back(node);
  }
  std::ranges::sort(dearest_first, std::greater{}, [&](Node node) { return minima[node]; });
  double cap = 0;
  for (const Node node : dearest_first) {
    cap = minima[node];
    unused -= masses[node];
    if (unused < -1e-9 * masses[node]) break;
  }
  for (double& least : minima) least = std::min(least, cap);
  return cap;
}

// The border's zeros would be every node's minimum, and say nothing about what the mass must pay.
Potentials partial_minima(const Problem& problem, Context& context) {
  auto [u, v] = zero_potentials(problem);
  v.back() = kAbsent;
  u = row_transform(*problem.cost, v, context);
  const double row_cap = cap_minima(u, problem.a, problem.b.back());
  u = for_nodes_with_mass(std::move(u), problem.a);
  u.back() = kAbsent;
  v = column_transform(*problem.cost, u, context);
  u.back() = -cap_minima(v, problem.b, problem.a.back());
  v.back() = -row_cap;
  return {for_nodes_with_mass(std::move(u), problem.a),
          for_nodes_with_mass(std::move(v), problem.b)};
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

Potentials minima_potentials(const Problem& problem, Context& context) {
  if (problem.masses->bordered) return partial_minima(problem, context);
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
