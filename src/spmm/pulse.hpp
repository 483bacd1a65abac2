#pragma once

#include "base/monitor.hpp"

namespace longgrain::spmm {

// Lets a pass over A be cancelled, and reads the clock only once in many entries.
class Pulse {
 public:
  static constexpr Index kEntries = Index{1} << 18;

  explicit Pulse(Monitor& monitor) : monitor_(&monitor) {}

  // May throw Cancelled.
  void count(Index entries) {
    since_poll_ += entries;
    if (since_poll_ < kEntries) return;
    since_poll_ = 0;
    monitor_->poll();
  }

  // Calls visit(row, entry) for each entry of those rows.
  template <class Integer, class Visit>
  void for_each_entry(const Integer* row_start, Range rows, const Visit& visit) {
    for (Index row = rows.begin; row < rows.end; ++row) {
      const Range entries{row_start[row], row_start[row + 1]};
      for (Index entry = entries.begin; entry < entries.end; ++entry) visit(row, entry);
      count(entries.size() + 1);
    }
  }

 private:
  Monitor* monitor_;
  Index since_poll_ = 0;
};

}  // namespace longgrain::spmm
