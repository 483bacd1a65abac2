#pragma once

#include "concord/form.hpp"

namespace longgrain::concord {

// Standardised sparse samples, centred implicitly: z_j = x_j - shift_j 1, with x_j still sparse.
class SparseSamples {
 public:
  SparseSamples(Job& job, const Table& table, const Scaling& scaling);  // Collective.

  // out[j] = (left' S)[columns[j]]. Between calls, `scratch` is empty or all 0.
  void multiply(Combination left, Variables columns, double* out,
                std::vector<double>& scratch) const;
  // The same for a run of columns, which visits only the samples where `left` has a value.
  void multiply(Combination left, Range columns, double* out, std::vector<double>& scratch) const;
  void covariances(Index variable, Range columns, double* out, std::vector<double>& scratch) const;

  [[nodiscard]] Index mean_entries() const { return 1 + (std::ssize(by_variable_.items) / p_); }
  // About how many nanoseconds a whole row takes, with so many terms.
  [[nodiscard]] Index work_of_row(Index terms) const {
    return p_ + (2 * terms * (1 + (products_ / p_)));
  }

 private:
  // With v = X left, the combination of the z is v - shift 1, and its entries add up to `sum`.
  struct Offset {
    double shift = 0;
    double sum = 0;
  };
  Offset scatter(Combination left, std::vector<double>& v) const;
  [[nodiscard]] double correction(Offset offset, Index column) const {
    return -(offset.shift * sums_[column]) - (offset.sum * shifts_[column]);
  }

  Index n_;
  Index p_;
  Buckets<Entry> by_variable_;
  Buckets<Entry> by_sample_;
  std::vector<double> shifts_;
  std::vector<double> sums_;  // Of each x_j.
  Index products_ = 0;        // In X'X.
};

}  // namespace longgrain::concord
