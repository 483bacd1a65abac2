// C = A B on the ranks of a Communicator. A plan places A once, for any number of products.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "longgrain/comm/communicator.hpp"
#include "longgrain/spmm/model.hpp"
#include "longgrain/spmm/multiply.hpp"

namespace longgrain::spmm {

/// The options of a Plan, which must be the same on every rank.
struct Options {
  Algorithm algorithm = Algorithm::kAuto;
  std::optional<int> replication;  ///< If unset, the model chooses it.
  /// With kRows, each rank passes its own consecutive rows of A, and otherwise all of A.
  Layout layout = Layout::kWhole;
  std::optional<int> threads;  ///< For each rank. By default, the ranks of a node share its cores.

  // These guide the model's choice. A `memory_limit` that is set also holds for each product.
  std::int64_t columns = 128;          ///< Of B.
  double products = 1;                 ///< How many the plan is expected to make.
  std::optional<double> memory_limit;  ///< Bytes for each rank. By default, its share of the free.
  std::optional<Machine> machine;      ///< If unset, it is measured when there is a choice to make.
  bool in_blocks = false;              ///< Whether `multiply_block` will make the products.
};

/// The rows and columns from `first` up to, but not including, `end`.
struct Block {
  std::int64_t first_row = 0;
  std::int64_t end_row = 0;
  std::int64_t first_column = 0;
  std::int64_t end_column = 0;

  [[nodiscard]] std::int64_t rows() const { return end_row - first_row; }
  [[nodiscard]] std::int64_t columns() const { return end_column - first_column; }
  [[nodiscard]] std::int64_t size() const { return rows() * columns(); }
  bool operator==(const Block&) const = default;
};

/// The time and the traffic of one phase of a product.
struct Phase {
  double seconds = 0;
  comm::Traffic traffic;  ///< Of matrices alone, and not of the few bytes by which ranks agree.
};

/// One rank's account of a product, or of making a plan.
struct Report {
  Phase replicate;  ///< Placing the copies of A or B.
  Phase propagate;  ///< Shifts and broadcasts. Its time is what the local products did not hide.
  Phase compute;
  Phase imbalance;  ///< Waiting for the last rank to finish its local products.
  Phase collect;    ///< Summing C, and bringing it to where the caller wants it.
};

/// A placed on the ranks, for any number of products. T is float or double. Constructing and
/// multiplying are collective. Bad input or a lack of memory on one rank throws the same exception
/// on all, and leaves the communicator usable.
template <class T>
class Plan {
 public:
  /// The plan copies what it needs of A, and talks over a communicator of its own.
  Plan(comm::Communicator& communicator, const Operand<T>& a, const Options& options = {});
  Plan(Plan&&) noexcept;
  Plan& operator=(Plan&&) noexcept;
  ~Plan();

  /// With Layout::kRows, `b` is any consecutive rows of B, in the order of the ranks, and `c` gets
  /// the rows that this rank passed of A. Otherwise both are whole. `c` is row-major with no gaps.
  Report multiply(MatrixView<T> b, std::span<T> c);

  /// The same from `b_block(columns)` to `c_block(columns)`, where B has so many columns in all.
  Report multiply_block(MatrixView<T> b, std::span<T> c, std::int64_t columns);
  /// The ranks' blocks cover each matrix once. Some may be empty.
  [[nodiscard]] Block b_block(std::int64_t columns) const;
  [[nodiscard]] Block c_block(std::int64_t columns) const;

  [[nodiscard]] Algorithm algorithm() const;
  [[nodiscard]] int replication() const;
  [[nodiscard]] int threads() const;
  [[nodiscard]] const Report& setup() const;  ///< What placing A took.

 private:
  class State;
  std::unique_ptr<State> state_;
};

extern template class Plan<float>;
extern template class Plan<double>;

}  // namespace longgrain::spmm
