#pragma once

namespace longgrain {

// What can still be allocated, under the limits of the system, the cgroup and the process.
double available_bytes();

}  // namespace longgrain
