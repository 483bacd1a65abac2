#pragma once

#include <limits>
#include <string_view>
#include <vector>

#include "base/index.hpp"

namespace longgrain::io {

// The rows of a chunk of lines, with indices as they were written.
struct alignas(128) SvmlightLines {
  Index bytes = 0;
  std::vector<double> label;
  std::vector<Index> query;    // Up to the last row that has one.
  std::vector<Index> row_end;  // In the two below.
  std::vector<Index> index;
  std::vector<double> value;
  Index least_index = std::numeric_limits<Index>::max();
  Index most_index = -1;

  // Replaces the contents. Returns the number of lines, or throws LineError.
  Index parse(std::string_view text, bool allows_zero);
};

}  // namespace longgrain::io
