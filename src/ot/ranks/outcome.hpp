#pragma once

#include <exception>

#include "longgrain/comm/communicator.hpp"
#include "longgrain/ot/result.hpp"

namespace longgrain::ot {

// Collective: every rank returns the result of rank 0, or throws its error if it has one.
Result share_outcome(comm::Communicator& ranks, Result result, const std::exception_ptr& error);

}  // namespace longgrain::ot
