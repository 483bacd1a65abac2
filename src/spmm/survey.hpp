// What all ranks learn of A before any of it moves.
#pragma once

#include <vector>

#include "longgrain/comm/communicator.hpp"
#include "longgrain/spmm/multiply.hpp"
#include "spmm/pulse.hpp"
#include "spmm/schedule.hpp"

namespace longgrain::spmm {

// The entries in runs of rows, or of columns. The runs are many enough to balance by, and few
// enough that no rank holds a number for each row of the whole matrix.
class Histogram {
 public:
  Histogram() = default;
  Histogram(Index items, int ranks);

  void add(Index item, Index entries) {
    counts_[static_cast<std::uint64_t>(item) >> shift_] += entries;
  }
  [[nodiscard]] std::vector<Index>& counts() { return counts_; }
  [[nodiscard]] Index items() const { return items_; }
  [[nodiscard]] Cuts greedy_cuts(Index pieces) const;

 private:
  Index items_ = 0;
  unsigned shift_ = 0;
  std::vector<Index> counts_;
};

struct Survey {
  bool sharded = false;
  bool dense = false;
  Cuts shards;  // The rows that each rank passed, if sharded.
  bool shards_are_balanced = false;
  Index entries = 0;
  Histogram rows;
  Histogram columns;

  [[nodiscard]] Schedule schedule(const Grid& grid) const;
};

// Collective: checks A, and counts its entries.
template <class T>
Survey survey_of(comm::Communicator& communicator, const Operand<T>& a, bool sharded, Pulse& pulse);

}  // namespace longgrain::spmm
