#pragma once

#include <functional>

#include "longgrain/comm/communicator.hpp"

namespace longgrain::comm {

/// The most ranks that `run_threads` starts.
inline constexpr int kMaxThreadRanks = 1024;

/// Runs `body` once for each rank, on threads of this process, and returns when all have ended. If
/// one throws, the waits of the others throw too, and the first error is passed on.
void run_threads(int ranks, const std::function<void(Communicator&)>& body,
                 const Options& options = {});

}  // namespace longgrain::comm
