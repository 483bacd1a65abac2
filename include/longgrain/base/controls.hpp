#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

namespace longgrain {

/// A report from a running solver.
struct Progress {
  std::string_view stage = "starting";
  std::int64_t iterations = 0;
  double seconds = 0;
  std::optional<double> relative_gap;  ///< The least one proved so far, if any.
};

/// The options that every solver takes. An unset field means the solver's default.
struct Controls {
  std::optional<int> threads;
  std::optional<double> tol;
  std::optional<std::int64_t> max_iter;
  std::optional<double> time_limit;  ///< Seconds.

  // Both callbacks run on the thread that called the solver, about ten times a second.
  std::function<void(const Progress&)> progress;
  std::function<bool()> cancelled;  ///< Return true, and the solver throws `Cancelled`.
};

}  // namespace longgrain
