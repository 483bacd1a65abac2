#pragma once

#include <nanobind/stl/tuple.h>

#include <cstdint>
#include <tuple>

#include "base/text.hpp"
#include "bindings.hpp"
#include "longgrain/base/sparse_view.hpp"

namespace longgrain::bindings {

using AnyVector = nb::ndarray<nb::ro, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

// SciPy's indptr, indices and data, and the number of columns.
using SparseArrays = std::tuple<AnyVector, AnyVector, AnyVector, std::int64_t>;

template <class T>
std::span<const T> typed_span(const AnyVector& array) {
  if (array.dtype() != nb::dtype<T>()) reject("an array of a sparse matrix has the wrong dtype");
  return {static_cast<const T*>(array.data()), array.size()};
}

template <class Value, class Integer>
SparseView<Value, Integer> as_sparse_view(const SparseArrays& arrays) {
  const auto& [row_start, column, value, columns] = arrays;
  return {static_cast<std::int64_t>(row_start.size()) - 1, columns, typed_span<Integer>(row_start),
          typed_span<Integer>(column), typed_span<Value>(value)};
}

inline AnySparseView as_any_sparse_view(const SparseArrays& arrays) {
  const bool narrow = std::get<0>(arrays).dtype() == nb::dtype<std::int32_t>();
  if (std::get<2>(arrays).dtype() == nb::dtype<float>()) {
    if (narrow) return as_sparse_view<float, std::int32_t>(arrays);
    return as_sparse_view<float, std::int64_t>(arrays);
  }
  if (narrow) return as_sparse_view<double, std::int32_t>(arrays);
  return as_sparse_view<double, std::int64_t>(arrays);
}

}  // namespace longgrain::bindings
