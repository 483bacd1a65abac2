// Bad input throws std::invalid_argument. These two cover what the standard types cannot say.
#pragma once

#include <new>
#include <stdexcept>
#include <string>

namespace longgrain {

/// Thrown before allocating, when a job cannot fit. The message gives the size and the way out.
class OutOfMemory : public std::bad_alloc {
 public:
  explicit OutOfMemory(const std::string& message) : message_(message) {}
  [[nodiscard]] const char* what() const noexcept override { return message_.what(); }

 private:
  std::runtime_error message_;  // Copies without throwing, as an exception must.
};

/// Thrown when `Controls::cancelled` returns true.
class Cancelled : public std::runtime_error {
 public:
  Cancelled() : std::runtime_error("the solve was cancelled") {}
};

}  // namespace longgrain
