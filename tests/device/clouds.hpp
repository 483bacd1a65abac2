// Inputs for the tests of distances and of matchings.
#pragma once

#include <random>
#include <string>
#include <vector>

#include "longgrain/ot/points.hpp"
#include "ot/types.hpp"

namespace longgrain::testing {

template <class T>
struct Table {
  Index rows = 0;
  Index columns = 0;
  std::vector<T> values = std::vector<T>(rows * columns);

  T& operator()(Index i, Index j) { return values[(i * columns) + j]; }
  [[nodiscard]] MatrixView<T> view() const { return row_major(values.data(), rows, columns); }
  [[nodiscard]] Table<double> widened() const {
    return {rows, columns, {values.begin(), values.end()}};
  }
};

template <class T = double>
Table<T> normal_table(Index rows, Index columns, unsigned seed, T mean = 0, T spread = 1) {
  std::mt19937 random(seed);
  std::normal_distribution<T> normal(mean, spread);
  Table<T> table{rows, columns};
  for (T& value : table.values) value = normal(random);
  return table;
}

inline ot::Options on_first_device() {
  ot::Options options;
  options.device = CudaDevice{};
  return options;
}

// Empty if it throws nothing.
template <class Action>
std::string rejection_of(const Action& action) {
  try {
    static_cast<void>(action());
  } catch (const std::invalid_argument& error) {
    return error.what();
  }
  return {};
}

}  // namespace longgrain::testing
