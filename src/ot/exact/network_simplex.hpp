#pragma once

#include <optional>
#include <span>
#include <vector>

#include "base/monitor.hpp"
#include "ot/exact/basis_tree.hpp"

namespace longgrain::ot {

// The primal network simplex on a set of arcs that may change between runs.
//
// Each node also has an artificial arc to the root, priced at its potential in the `centre` plus a
// `radius`. In the dual that is a trust region: no potential can rise more than the radius. So the
// potentials stay useful for pricing even while the arcs hold no feasible plan, and a huge cost is
// never touched until it is needed.
//
// Costs are taken relative to the centre and rounded to ticks, so all arithmetic is exact and the
// method ends, whatever the ties. Moving the centre and shrinking the radius refines the ticks.
class NetworkSimplex {
 public:
  NetworkSimplex(Node rows, std::span<const Link> basis) : rows_(rows), tree_(rows, basis) {}

  // Sets the problem for the next run, and keeps the tree.
  void load(std::span<const Arc> arcs, const Potentials& centre, double radius);

  // Pivots to the optimum and returns how often, or nothing if the budget ran out first.
  std::optional<Index> run(Monitor& monitor);

  // The tree's potentials, for the centre that was loaded.
  [[nodiscard]] Potentials potentials(const Potentials& centre) const;

  // After a run, no loaded arc has a reduced cost under minus this.
  [[nodiscard]] double tolerance() const { return cost_of(2 * (slack_ + 1)); }

  [[nodiscard]] const BasisTree& tree() const { return tree_; }
  [[nodiscard]] std::vector<Shipment> shipments() const;
  [[nodiscard]] Units unplaced() const;

  // For each row, then each column: does its tree end in a column that still lacks mass?
  [[nodiscard]] std::vector<bool> short_of_mass() const;

 private:
  struct Candidate {
    Node tail;
    Node head;
    Ticks cost;
  };

  struct Entering {
    Index candidate;
    Ticks reduced_cost;
  };

  [[nodiscard]] Ticks ticks(double cost) const {
    return static_cast<Ticks>(cost * ticks_per_cost_);
  }
  [[nodiscard]] double cost_of(Ticks count) const {
    return static_cast<double>(count) / ticks_per_cost_;
  }
  void list_candidates(std::span<const Arc> arcs, const Potentials& centre, double radius);
  std::optional<Entering> find_entering();

  Node rows_;
  BasisTree tree_;
  std::vector<double> reduced_;  // Of the loaded arcs, at the centre.
  std::vector<Candidate> candidates_;
  std::vector<double> costs_;  // Of the candidates, as the cost source gave them.
  double ticks_per_cost_ = 1;
  Ticks slack_ = 0;  // How far below zero a reduced cost may be and still count as a tie.
  Index block_ = 1;
  Index cursor_ = 0;
};

}  // namespace longgrain::ot
