// What the back ends share in checking and in reporting.
#pragma once

#include <cmath>
#include <exception>
#include <string>

#include "base/text.hpp"
#include "longgrain/comm/communicator.hpp"

namespace longgrain::comm {

inline void check_options(const Options& options) {
  if (std::isnan(options.timeout) || options.timeout <= 0) {
    reject("timeout is ", options.timeout, ", but must be a positive number of seconds");
  }
}

inline std::string failure(int rank, const std::string& cause) {
  return concat("rank ", rank, " failed: ", cause);
}

// Of the exception that is being handled.
inline std::string current_failure(int rank) {
  try {
    throw;
  } catch (const std::exception& error) {
    return failure(rank, error.what());
  } catch (...) {
    return failure(rank, "an exception of an unknown type");
  }
}

}  // namespace longgrain::comm
