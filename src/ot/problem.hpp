#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "base/scramble.hpp"
#include "longgrain/base/summary.hpp"
#include "ot/cost/cost_source.hpp"
#include "ot/masses.hpp"

namespace longgrain::ot {

class Penalty;

// Costs and masses, at any level of coarseness.
struct Problem {
  Problem(const CostSource& source, const Masses& marginals)
      : cost(&source), masses(&marginals), a(marginals.rows.shares), b(marginals.columns.shares) {}

  [[nodiscard]] Index rows() const { return std::ssize(a); }
  [[nodiscard]] Index columns() const { return std::ssize(b); }
  [[nodiscard]] double share(Units units) const {
    return static_cast<double>(units) / static_cast<double>(masses->total_units);
  }

  const CostSource* cost;
  const Masses* masses;
  std::span<const double> a;  // Each adds up to 1.
  std::span<const double> b;
  const Penalty* penalty = nullptr;  // Null for a linear problem.
};

inline Index count_with_mass(std::span<const double> masses) {
  return std::ranges::count_if(masses, [](double mass) { return mass > 0; });
}

inline std::vector<Node> nodes_with_mass(std::span<const double> masses) {
  std::vector<Node> nodes;
  for (Node node = 0; node < std::ssize(masses); ++node) {
    if (masses[node] > 0) nodes.push_back(node);
  }
  return nodes;
}

// At most `count` of those, the same ones each time.
inline std::vector<Node> sample_with_mass(std::span<const double> masses, Index count) {
  std::vector<Node> nodes = nodes_with_mass(masses);
  scramble_order(nodes, 0);
  nodes.resize(std::min(std::ssize(nodes), count));
  return nodes;
}

// A feasible plan, and potentials that bound its distance from the optimum.
struct Solution {
  std::vector<Shipment> plan;
  Potentials potentials;
  Status status = Status::kOptimal;
  double penalty = 0;    // h of the plan
  double conjugate = 0;  // h* of the potentials, which the bound must give up
};

}  // namespace longgrain::ot
