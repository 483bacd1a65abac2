// The MPI back end, in the CMake target longgrain::mpi.
#pragma once

#include <mpi.h>

#include <functional>

#include "longgrain/comm/communicator.hpp"

namespace longgrain::comm {

/// Starts MPI, runs `body` on all its ranks, and finalises it, so a process can call this once. If
/// `body` throws, the error is printed and the whole job ends with a failure.
void run_mpi(const std::function<void(Communicator&)>& body, const Options& options = {});

/// Wraps an MPI communicator, for a program that starts MPI itself. This is collective, and works
/// on a duplicate. Throws std::runtime_error if the program was started by the launcher of another
/// MPI.
[[nodiscard]] Communicator from_mpi(MPI_Comm communicator, const Options& options = {});

}  // namespace longgrain::comm
