#pragma once

#include <span>
#include <vector>

#include "ot/problem.hpp"
#include "ot/working_set.hpp"

namespace longgrain::ot {

// Semismooth Newton on the dual of a Quadratic problem, over a working set (Lorenz, Manns and
// Meyer, 2021, treat the dense form):
//
//   minimise sum Z^2 / (2 w) - a'u - b'v,   Z = [u 1' + 1 v' - C]_+,   X = Z / w
//
// The Hessian is the signless Laplacian of the graph of positive Z. Its entries are ones, so a step
// of conjugate gradients reads only indices: 4 bytes per arc in use, where splitting moves 40 per
// arc of the set. It needs that graph to be well connected, which a weak penalty does not give.
class QuadraticNewton {
 public:
  struct Goal {
    double error;   // Stop once |X 1 - a|_1 + |X' 1 - b|_1 is this small,
    double margin;  // or once the potentials have risen so far that the set may lack many pairs.
    double scale;   // Of a long step.
  };

  QuadraticNewton(const Problem& problem, const WorkingSet& set, const Potentials& potentials,
                  Context& context);

  [[nodiscard]] double error() const { return error_; }
  [[nodiscard]] bool has_lone_node() const;  // One with mass and no arc in use.
  void run(Goal goal);

  // Writes the flows to the set that this was built on, and adds the change to `potentials`.
  void store(WorkingSet& set, Potentials& potentials) const;

 private:
  // Rows come first, then columns.
  using Nodes = std::vector<double>;

  double evaluate(const Nodes& change);
  [[nodiscard]] bool is_lone(Index node) const { return degree_[node] == 0 && target_[node] > 0; }
  void seat_lone_nodes(double stride);
  void find_direction(double damping, double accuracy);
  void eliminate_columns(std::span<const double> from_rows, std::span<const double> from_columns,
                         std::span<double> to_rows);
  bool search_line(double longest);
  void add_up_parts(Index first, std::span<double> rows);

  Context* context_;
  Index rows_;
  Index columns_;
  double weight_;
  Nodes target_;  // w times the mass
  Nodes change_, trial_, direction_;
  Nodes gradient_, degree_, diagonal_;  // At the point last evaluated, and all times w.
  double error_ = 0;

  std::vector<Index> start_;  // Of each column, in the three arrays below.
  std::vector<Node> row_;
  std::vector<double> reduced_cost_;
  std::vector<Node> in_use_;  // The rows with positive Z, at the front of each column's place.
  std::vector<Range> parts_;
  std::vector<double> part_sums_;  // Two arrays over the rows for each part.
};

}  // namespace longgrain::ot
