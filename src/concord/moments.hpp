#pragma once

#include <vector>

#include "concord/table.hpp"

namespace longgrain::concord {

struct Description {
  std::vector<double> means;
  std::vector<double> deviations;  // With n. A constant column has exactly 0.
};

// Collective: of each column of the samples.
Description describe(Job& job, const Table& table);

}  // namespace longgrain::concord
