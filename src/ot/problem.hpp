#pragma once

#include <span>
#include <vector>

#include "longgrain/base/summary.hpp"
#include "ot/cost/cost_source.hpp"
#include "ot/masses.hpp"
#include "ot/nodes.hpp"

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

// A feasible plan, and potentials that bound its distance from the optimum.
struct Solution {
  std::vector<Shipment> plan;
  Potentials potentials;
  Status status = Status::kOptimal;
  double penalty = 0;    // h of the plan
  double conjugate = 0;  // h* of the potentials, which the bound must give up
};

struct Solved {
  Solution solution;
  const char* method = "";  // As the summary names it.
};

}  // namespace longgrain::ot
