#pragma once

#include <exception>
#include <utility>
#include <vector>

#include "ot/types.hpp"

namespace longgrain::ot {

// Proof that no plan exists: some rows hold more mass than the only columns open to them can take,
// and than the capacities of their other pairs.
// It is thrown in the solver's orientation, and solve() words it in the caller's.
struct Blocked : std::exception {
  Blocked(std::vector<bool> rows_inside, std::vector<bool> columns_inside, Units stuck = 0)
      : rows(std::move(rows_inside)), columns(std::move(columns_inside)), unplaced(stuck) {}

  std::vector<bool> rows;
  std::vector<bool> columns;
  Units unplaced;  // At least this much.
};

}  // namespace longgrain::ot
