#pragma once

#include "hub/messages.hpp"

namespace longgrain::hub {

// Throws std::invalid_argument if the job cannot end a step in this way.
void check_call(const Call& call, const Job& job);

}  // namespace longgrain::hub
