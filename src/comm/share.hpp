#pragma once

#include <span>

#include "longgrain/comm/communicator.hpp"

namespace longgrain::comm {

// Collective: the available cores, divided among the ranks of this node that may run on the same
// ones. It is at least 1. `nodes` is Communicator::nodes().
int share_of_cores(Communicator& communicator, std::span<const int> nodes);

}  // namespace longgrain::comm
