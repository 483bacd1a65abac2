#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/buffer.hpp"
#include "base/context.hpp"
#include "sgd/factor/grid.hpp"
#include "sgd/factor/kernels/kernels.hpp"

namespace longgrain::sgd::factor {

// A row with d ratings is charged ((per_row + per_rating d) |p|^2 + bias b^2) / 2.
struct Penalties {
  double per_row, per_rating, bias;

  [[nodiscard]] double on_factors(double ratings) const { return per_row + (per_rating * ratings); }
};

// The biases and factors of all users, or of all items, by place and in standard units. It has room
// for one saved copy.
class Side {
 public:
  Side(std::span<const Index> counts, const Stripes& stripes, int rank, Context& context);

  static Index stride_for(int rank) { return ceil_div(rank, kFloatsPerLine) * kFloatsPerLine; }

  [[nodiscard]] Row* rows() { return rows_.data(); }
  [[nodiscard]] float* factors() { return factors_.data(); }

  void randomise(double length, std::uint64_t seed);
  void set_steps(double step, const Penalties& penalties);
  [[nodiscard]] double charge(const Penalties& penalties);  // Not finite, if any number is not.
  void save();
  void restore();

  // In the caller's order, and for ratings whose deviation is `scale`.
  void write(double scale, std::vector<float>& biases, std::vector<float>& factors);

 private:
  template <class Task>
  void for_rows(const Task& task);

  const Stripes* stripes_;
  Context* context_;
  Index size_;
  Index rank_;
  Index stride_;
  int parts_;
  std::vector<float> counts_;
  std::vector<Row> rows_, saved_rows_;
  Buffer<float> factors_, saved_factors_;
};

}  // namespace longgrain::sgd::factor
