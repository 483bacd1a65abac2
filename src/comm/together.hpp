#pragma once

#include <functional>

#include "longgrain/comm/communicator.hpp"

namespace longgrain::comm {

// Collective: runs `work`, which must not communicate. If it throws on any rank, then all throw the
// error of the first such rank, as std::invalid_argument, OutOfMemory or std::runtime_error. The
// message names that rank, unless all failed. Cancelled is thrown only where it arose.
void together(Communicator& communicator, const std::function<void()>& work);

}  // namespace longgrain::comm
