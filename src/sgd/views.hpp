// How a step reaches the variables. A step is written once, against these members, and the schedule
// chooses the view. `at` gives the address of a variable's block, and the rest take a number in it.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <vector>

#include "base/index.hpp"

namespace longgrain::sgd {

// Variables that no other thread touches meanwhile.
struct OwnView {
  double* values;

  [[nodiscard]] double* at(Index variable, Index width) const {
    return values + (variable * width);
  }
  static double load(const double* number) { return *number; }
  static void add(double* number, double change) { *number += change; }
  static void replace(double* number, double /*seen*/, double next) { *number = next; }
};

// The few variables that a thread keeps a copy of, in a table with one place for each hash.
struct CopyTable {
  const std::int32_t* variable_in = nullptr;  // Null if there are none.
  std::uint32_t multiplier = 0;
  int shift = 0;

  [[nodiscard]] Index place_of(Index variable) const {
    return (static_cast<std::uint32_t>(variable) * multiplier) >> shift;
  }
};

// Variables that other threads read and write meanwhile. An addition is a load and a store, which
// now and then loses another thread's: where conflicts are rare that costs less than atomic sums.
struct SharedView {
  double* values;
  CopyTable table;
  double* copies;

  [[nodiscard]] double* at(Index variable, Index width) const {
    if (!table.variable_in) return values + (variable * width);
    const Index place = table.place_of(variable);
    const bool copied = table.variable_in[place] == variable;
    return (copied ? copies : values) + ((copied ? place : variable) * width);
  }
  static double load(double* number) {
    return std::atomic_ref(*number).load(std::memory_order_relaxed);
  }
  static void add(double* number, double change) { replace(number, 0, load(number) + change); }
  static void replace(double* number, double /*seen*/, double next) {
    std::atomic_ref(*number).store(next, std::memory_order_relaxed);
  }
};

struct Change {
  double* number;
  double amount;
};

// As above, but changes to the shared variables go to a list, for the schedule to make later.
struct DeferredView : SharedView {
  const double* copies_end;
  std::vector<Change>* changes;

  void add(double* number, double change) const {
    if (std::less_equal()(copies, number) && std::less()(number, copies_end)) {
      *number += change;
    } else {
      changes->push_back({number, change});
    }
  }
  void replace(double* number, double seen, double next) const { add(number, next - seen); }
};

}  // namespace longgrain::sgd
