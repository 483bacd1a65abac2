#pragma once

#include <chrono>

namespace longgrain::hub {

inline double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace longgrain::hub
