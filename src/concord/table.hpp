#pragma once

#include <span>
#include <string>
#include <variant>
#include <vector>

#include "base/bucket_sort.hpp"
#include "concord/job.hpp"

namespace longgrain::concord {

struct Entry {
  std::int32_t index;
  double value;
};

// The caller's data, or some of their samples.
class Table {
 public:
  // Collective. Throws std::invalid_argument unless the data are well formed, and all their values
  // finite.
  static Table checked(Job& job, const Data& data, const Options& options);
  [[nodiscard]] Table only(std::span<const Index> rows) const;

  [[nodiscard]] bool is_sharded() const { return is_sharded_; }
  [[nodiscard]] Range held() const { return held_; }  // The rows that this rank can read.

  [[nodiscard]] Index samples() const { return samples_; }  // 0 if that is not known.
  [[nodiscard]] Index variables() const { return variables_; }
  [[nodiscard]] const Covariance* covariance() const { return std::get_if<Covariance>(data_); }
  // Whether so few values are stored that to visit only those beats a dense product.
  [[nodiscard]] bool is_sparse() const;
  [[nodiscard]] Index stored() const { return stored_; }
  [[nodiscard]] std::string name(Index variable) const;  // Its own in quotes, or its number.

  // out[v * stride + s] is the value of variable v in held sample s, each counted from its first.
  void copy(Range samples, Range variables, double* out, Index stride) const;
  // Of a sparse table: the held values of each variable, in the order of the samples.
  [[nodiscard]] Buckets<Entry> by_variable() const;

 private:
  [[nodiscard]] Index row(Index sample) const {
    return rows_.empty() ? sample - held_.begin : rows_[sample - held_.begin];
  }
  template <class Visit>
  void for_stored(Range samples, const Visit& visit) const;
  template <class T>
  void check(Context& context, MatrixView<T> matrix);
  void check(Context& context, const AnySparseView& sparse);
  void check(Context& context, const Covariance& given);
  void set_shape(Index samples, Index variables);
  void join_shards(Job& job);
  void check_whole();
  [[noreturn]] void reject_value(Index row, Index variable, double value) const;

  const Data* data_ = nullptr;
  std::span<const std::string> names_;
  bool is_sharded_ = false;
  Range held_;
  std::vector<Index> rows_;  // Of the held samples in this rank's data, if they are only some.
  Index samples_ = 0;
  Index variables_ = 0;
  Index stored_ = 0;
  double density_ = 1;
};

}  // namespace longgrain::concord
