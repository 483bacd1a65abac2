// C = A B in one process, where A is sparse or dense and B is dense. See plan.hpp for many ranks.
#pragma once

#include <cstdint>
#include <span>
#include <variant>

#include "longgrain/base/controls.hpp"
#include "longgrain/base/matrix_view.hpp"
#include "longgrain/base/sparse_view.hpp"

namespace longgrain::spmm {

/// The left factor. A sparse row may list its columns in any order, and repeats add up.
template <class T>
using Operand =
    std::variant<SparseView<T, std::int32_t>, SparseView<T, std::int64_t>, MatrixView<T>>;

/// Writes A B to `c`, which is row-major with no gaps and overlaps neither factor. Of the controls,
/// only `threads` and `cancelled` matter. Returns the number of threads that it used. They are
/// kept, asleep, for the next product, and end before a fork.
int multiply(const Operand<float>& a, MatrixView<float> b, std::span<float> c,
             const Controls& controls = {});
int multiply(const Operand<double>& a, MatrixView<double> b, std::span<double> c,
             const Controls& controls = {});

}  // namespace longgrain::spmm
