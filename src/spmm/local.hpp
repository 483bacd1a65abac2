// Products within one process, for callers that have checked their matrices. T is float or double.
#pragma once

#include <functional>

#include "base/context.hpp"
#include "longgrain/base/matrix_view.hpp"
#include "longgrain/base/sparse_view.hpp"

namespace longgrain::spmm {

// Where a product goes: row-major, with as many rows as A and as many columns as B.
template <class T>
struct Output {
  T* data;
  Index stride;
  bool add = false;  // C += A B.
};

// Called on the caller's thread between tasks, to keep messages moving.
using Poll = std::function<void()>;

// Threaded, balanced by nonzeros and blocked for the cache. B may have any strides. The bits of the
// result do not depend on the number of threads. If `row_of` is given, row r of `a` goes to row
// row_of[r] of C, and those must differ.
template <class T, class Integer>
void multiply_sparse(Context& context, const SparseView<T, Integer>& a, MatrixView<T> b,
                     Output<T> c, const Poll& poll = {}, const Integer* row_of = nullptr);

// The same for an A whose column numbers have not been checked. It checks each run of rows as it
// comes to it, which saves a pass through memory. Returns the number of threads that it used.
template <class T, class Integer>
int check_and_multiply(Context& context, const SparseView<T, Integer>& a, MatrixView<T> b,
                       Output<T> c);

// The same through BLAS, or through the sparse kernel if there is none. Any strides. Returns
// the number of threads too.
template <class T>
int multiply_dense(Context& context, MatrixView<T> a, MatrixView<T> b, Output<T> c,
                   const Poll& poll = {});

// The bare kernel, for a caller with threads and strips of its own: row `rows.begin` of A B goes to
// the first row of `c`. B's column stride must be 1. It allocates nothing.
template <class T, class Integer>
void multiply_rows(Isa isa, const SparseView<T, Integer>& a, Range rows, MatrixView<T> b,
                   Output<T> c);

}  // namespace longgrain::spmm
