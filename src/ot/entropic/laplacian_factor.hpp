#pragma once

#include <span>
#include <vector>

#include "base/monitor.hpp"
#include "ot/types.hpp"

namespace longgrain::ot::entropic {

struct Edge {
  Node from;
  Node to;
  double weight;
};

// An approximate Cholesky factor of a graph Laplacian plus a positive diagonal, after Kyng and
// Sachdeva. Eliminating a node would join all its neighbours; this joins them by a random tree with
// the same expectation, so the graph never grows. It is exact on a forest, and never subtracts, so
// weights of any range keep their digits.
class LaplacianFactor {
 public:
  LaplacianFactor(std::span<const Edge> edges, std::vector<double> diagonal, Monitor& monitor);

  // Replaces a right-hand side by the solution.
  void solve(std::span<double> x) const;

 private:
  struct Pivot {
    Node node;
    double inverse;
    Index end;  // Of its entries in `neighbour_` and `fraction_`.
  };

  std::vector<Pivot> pivots_;
  std::vector<Node> neighbour_;
  std::vector<double> fraction_;
};

}  // namespace longgrain::ot::entropic
