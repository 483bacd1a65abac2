#pragma once

#include "base/buffer.hpp"
#include "concord/form.hpp"

namespace longgrain::concord {

// W S, only where W has entries. Row i then needs only the block of S among its own d columns.
// With that block at hand it costs d^2, whatever the numbers of samples and variables are.
class Restriction {
 public:
  // Collective. The pattern must outlive this. Blocks pay only if several products follow.
  Restriction(Job& job, const Multiplier& s, GraphView pattern, bool keep_blocks);

  // Collective. Both arrays lie as the pattern's values do.
  void multiply(std::span<const double> w, std::span<double> product);

 private:
  struct Row {
    Range share;       // Within the row.
    Index block = -1;  // Where its block starts, if it has one.
  };
  struct alignas(128) Scratch {
    std::vector<double> for_s;
    std::vector<std::int32_t> variables;
    std::vector<double> values;
  };

  [[nodiscard]] Index longest_that_fits() const;
  template <class Task>
  void for_rows(Index work, const Task& task);
  void fill_block(Index row, Scratch& scratch);
  void multiply_afresh(Index row, const double* w, double* out, Scratch& scratch) const;

  Job* job_;
  const Multiplier* s_;
  GraphView pattern_;
  std::vector<Row> rows_;
  Buffer<double> blocks_;
  Index work_ = 0;  // Nanoseconds of one product.
  std::vector<Scratch> scratch_;
};

}  // namespace longgrain::concord
