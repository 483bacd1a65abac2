// The sum of one chunk's gradients, formed as they arrive.
#pragma once

#include <cstdint>
#include <vector>

#include "hub/block.hpp"
#include "hub/numeric/arithmetic.hpp"

namespace longgrain::hub {

class Tally {
 public:
  Tally() = default;
  // Expects one wire block for each slot. If `ordered`, the sum is that of the slots from first to
  // last, whatever the order in which they come.
  Tally(const Arithmetic& arithmetic, int slots, bool ordered);

  [[nodiscard]] bool has(int slot) const;
  // The sum of `count` gradients, for a slot that has none yet. With a count of 0 it is empty.
  void add(int slot, Block wire, std::int64_t count);
  [[nodiscard]] bool complete() const;

  [[nodiscard]] std::int64_t count() const;
  // Once complete. Exact, or empty if count() is 0. The tally keeps no block after this.
  [[nodiscard]] Block take_sum();

 private:
  void fold();

  Arithmetic arithmetic_{Precision::kFloat32, Wire::kExact, Isa::kReference};
  std::vector<bool> has_;
  int missing_ = 0;
  std::int64_t count_ = 0;
  std::vector<Block> early_;  // If ordered: by slot, those that wait for a slot before them.
  int next_ = 0;              // If ordered: the first slot that has not come.
  std::vector<Block> ready_;  // To be added to the total, in this order.
  Block total_;
};

}  // namespace longgrain::hub
