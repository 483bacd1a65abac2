#pragma once

#include "longgrain/comm/communicator.hpp"
#include "longgrain/machine/profile.hpp"

namespace longgrain::machine {

/// Measures this process alone, as a job of one rank. Both forms start NVIDIA's driver if there is
/// one, after which a forked child cannot use CUDA.
[[nodiscard]] Profile probe();

/// Measures the machines and the network of a job. Collective: every rank gets the same answer. A
/// link that no two ranks use keeps its default. Racks show only where an uplink holds traffic
/// back.
[[nodiscard]] Profile probe(comm::Communicator& communicator);

}  // namespace longgrain::machine
