#pragma once

#include "longgrain/sgd/engine.hpp"
#include "sgd/cut/graph.hpp"

namespace longgrain::sgd::cut {

// Gives each free node a point x on the simplex, minimises sum w |x_u - x_v|_1 / 2 by SGD from its
// centre, and rounds it. The step and the report's history are in the graph's units.
Labels descend_and_round(const Graph& graph, const Labels& fixed, Label terminals, Options options,
                         Monitor& monitor, Report& report);

}  // namespace longgrain::sgd::cut
