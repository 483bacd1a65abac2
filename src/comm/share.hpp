#pragma once

#include "longgrain/comm/communicator.hpp"

namespace longgrain::comm {

struct NodeShare {
  int ranks;  // On this rank's node.
  int cores;  // The available ones, divided among the ranks that may run on them. A Team can use
              // all.
};

// Collective.
NodeShare share_of_node(Communicator& communicator);

}  // namespace longgrain::comm
