#pragma once

#include <exception>
#include <utility>
#include <vector>

#include "ot/types.hpp"

namespace longgrain::ot {

// Proof that no plan exists: some rows hold more mass than the only columns open to them can take.
// It is thrown in the solver's orientation, and solve() words it in the caller's.
struct Blocked : std::exception {
  Blocked(std::vector<bool> rows_inside, std::vector<bool> columns_inside)
      : rows(std::move(rows_inside)), columns(std::move(columns_inside)) {}

  std::vector<bool> rows;
  std::vector<bool> columns;
};

}  // namespace longgrain::ot
