// Points with no mass take no part in a solve, and under KL(X | a b') equal points act as one.
#pragma once

#include <vector>

#include "longgrain/ot/result.hpp"
#include "ot/entropic/task.hpp"
#include "ot/points/cloud_pair.hpp"

namespace longgrain::ot::entropic {

// One side, with its equal points in groups and its empty points left out.
struct MergedSide {
  MergedSide(const Cloud& all_points, const Side& whole);

  struct Member {
    Node point;
    double part;  // Of its group's weight.
  };

  std::vector<std::vector<Member>> groups;
  std::vector<Node> empty;
  Cloud points;  // One for each group, as are the nodes of `side`.
  Side side;
};

// Turns the result for the groups into that for all the points of `clouds`.
void expand(Result& result, const MergedSide& rows, const MergedSide& columns,
            const CloudPair& clouds, double eps, bool partial, Context& context);

}  // namespace longgrain::ot::entropic
