#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace longgrain {

/// Why a solver stopped.
enum class Status : std::uint8_t {
  kOptimal,         ///< Proved optimal, to rounding.
  kConverged,       ///< The measured gap is within `tol`.
  kIterationLimit,  ///< Stopped by `max_iter`.
  kTimeLimit,       ///< Stopped by `time_limit`.
};

/// "optimal", "converged", "iteration_limit" or "time_limit".
[[nodiscard]] std::string_view to_string(Status status);

/// How a solve ended, and what it really used.
struct Summary {
  Status status = Status::kOptimal;
  std::int64_t iterations = 0;
  double seconds = 0;
  std::string method;
  std::string device;
  int threads = 1;
};

}  // namespace longgrain
