#pragma once

#include "longgrain/comm/communicator.hpp"

namespace longgrain::comm {

struct NodeShare {
  int ranks;  // On this rank's node.
  int cores;  // Divided among the ranks that may run on them, and no more than a Team can use.
};

// Collective.
NodeShare share_of_node(Communicator& communicator);

}  // namespace longgrain::comm
