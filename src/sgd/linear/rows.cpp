#include "sgd/linear/rows.hpp"

#include <type_traits>
#include <variant>

#include "base/sparse_checks.hpp"
#include "sgd/sharing.hpp"

namespace longgrain::sgd {
namespace {

template <class Item>
Item* room_for(Index size, std::vector<Item>& items) {
  if (std::ssize(items) < size) items.resize(size);
  return items.data();
}

template <class Value, class Integer>
Row convert_row(const SparseView<Value, Integer>& matrix, Index row,
                std::vector<std::int32_t>& columns, std::vector<double>& values) {
  const Index start = matrix.row_start[row];
  Row converted{nullptr, nullptr, matrix.row_start[row + 1] - start};
  if constexpr (std::is_same_v<Integer, std::int32_t>) {
    converted.column = matrix.column.data() + start;
  } else {
    converted.column = room_for(converted.size, columns);
    std::transform(matrix.column.data() + start, matrix.column.data() + start + converted.size,
                   columns.data(), [](std::uint64_t column) {
                     return column >> 31U == 0 ? static_cast<std::int32_t>(column) : -1;
                   });
  }
  if constexpr (std::is_same_v<Value, double>) {
    converted.value = matrix.value.data() + start;
  } else {
    converted.value = room_for(converted.size, values);
    std::copy_n(matrix.value.data() + start, converted.size, values.data());
  }
  return converted;
}

template <class Value>
Row convert_row(const MatrixView<Value>& matrix, Index row, std::vector<std::int32_t>& columns,
                std::vector<double>& values) {
  std::int32_t* column = room_for(matrix.columns, columns);
  double* value = room_for(matrix.columns, values);
  Index size = 0;
  for (std::int32_t at = 0; at < matrix.columns; ++at) {
    const double entry = matrix(row, at);
    column[size] = at;
    value[size] = entry;
    size += entry != 0 ? 1 : 0;
  }
  return {column, value, size};
}

}  // namespace

Rows::Rows(const Samples& samples, int parts) : samples_(samples), scratch_(parts) {
  std::visit([this](const auto& matrix) { adopt(matrix); }, samples);
  if (rows_ < 1 || columns_ < 0) reject("X is ", rows_, " x ", columns_, ", but needs a row");
  if (columns_ >= kMostVariables) {
    reject("X has ", columns_, " columns, but the limit is ", kMostVariables - 1);
  }
  if (const auto* native = std::get_if<decltype(in_place_)>(&samples)) in_place_ = *native;
}

template <class Value, class Integer>
void Rows::adopt(const SparseView<Value, Integer>& matrix) {
  check_row_starts(matrix, "X");
  rows_ = matrix.rows;
  columns_ = matrix.columns;
  stored_ = matrix.row_start.back() - matrix.row_start.front();
  offsets_ = {reinterpret_cast<const char*>(matrix.row_start.data()), sizeof(Integer)};
  column_bytes_ = {reinterpret_cast<const char*>(matrix.column.data()), sizeof(Integer)};
  value_bytes_ = {reinterpret_cast<const char*>(matrix.value.data()), sizeof(Value)};
}

template <class Value>
void Rows::adopt(const MatrixView<Value>& matrix) {
  rows_ = matrix.rows;
  columns_ = matrix.columns;
  stored_ = rows_ * columns_;
}

Row Rows::convert(Index row, int part) const {
  Scratch& own = scratch_[part];
  return std::visit(
      [&](const auto& matrix) { return convert_row(matrix, row, own.column, own.value); },
      samples_);
}

}  // namespace longgrain::sgd
