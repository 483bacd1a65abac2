#pragma once

#include "concord/problem.hpp"

namespace longgrain::concord {

constexpr double kBytesForEachEntry = 128;  // With all that a descent keeps, and the next list.

// The entries of W that may change, among them the diagonal. All others are 0.
struct WorkingSet {
  Graph w;
  std::vector<double> gradient;  // Of F's quadratic terms. Empty until a descent has found it.
};

// The minimum among diagonal matrices.
WorkingSet diagonal_start(const Problem& problem);

// From the upper triangle of an earlier result, which must have passed `check_graph`.
WorkingSet start_from(const Problem& problem, GraphView earlier);
void check_graph(GraphView graph, Index variables, std::string_view name);

// Takes in the candidates whose urgency is above `entry`, and drops the zeros that are below
// `exit`.
WorkingSet revise(const Problem& problem, const WorkingSet& set,
                  std::span<const Candidate> candidates, double entry, double exit);

Graph without_zeros(const Graph& w);

}  // namespace longgrain::concord
