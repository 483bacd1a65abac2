// What is computed on one chunk. A block is "exact" if it holds the job's own type, and "wire" if
// it holds that or bfloat16, as the job's options say. No function changes a block that it is
// given.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/isa.hpp"
#include "hub/block.hpp"
#include "hub/view.hpp"
#include "longgrain/train/fused.hpp"

namespace longgrain::hub {

struct Moments {
  Block arrays;  // Exact. Up to three, one after another: first, second, window_mean.
  std::int64_t updates = 0;
};

struct Update {
  Block values;  // Exact.
  Moments moments;
  // Wire: the new values if exact, and else their change. Only the change is rounded, and `values`
  // has moved by the rounded change, as the workers' will.
  Block result;
};

// Throws std::invalid_argument for what train::fused_step would refuse, and for MixOnly.
void check_rule(const train::Rule& rule);
// The arrays of `Moments` that a rule which has passed that check keeps.
int count_moments(const train::Rule& rule);

// Safe to share between threads.
class Arithmetic {
 public:
  Arithmetic(Precision precision, Wire wire, Isa isa = select_isa());

  [[nodiscard]] bool is_exact() const { return wire_ == Wire::kExact; }
  [[nodiscard]] std::size_t exact_bytes(std::int64_t size) const;
  [[nodiscard]] std::size_t wire_bytes(std::int64_t size) const;

  [[nodiscard]] Block encode(const void* exact, std::int64_t size) const;
  void decode(const Block& wire, void* exact) const;
  // Of exact / divisor. With nothing to do, it is the same block.
  [[nodiscard]] Block to_wire(const Block& exact, int divisor = 1) const;
  // Adds one or more wire blocks of one size, from first to last, to an exact total that may be
  // empty. The total alone is written in place, so nobody else may hold it.
  [[nodiscard]] Block accumulate(Block total, std::span<const Block> wires) const;

  // One step along sum / workers. Moments that the rule needs and that are absent start afresh.
  [[nodiscard]] Update update(const Block& values, const Moments& moments, const Block& sum,
                              int workers, const train::Rule& rule) const;
  // Update::values, bit for bit, from the old values and Update::result.
  [[nodiscard]] Block apply(const Block& values, const Block& result) const;

 private:
  template <class Work>
  auto with_kernels(const Work& work) const;
  [[nodiscard]] std::int64_t exact_size(const Block& exact) const;
  [[nodiscard]] std::int64_t wire_size(const Block& wire) const;

  Precision precision_;
  Wire wire_;
  Isa isa_;
};

}  // namespace longgrain::hub
