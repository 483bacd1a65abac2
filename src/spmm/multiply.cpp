#include "longgrain/spmm/multiply.hpp"

#include "base/sparse_checks.hpp"
#include "spmm/checks.hpp"
#include "spmm/lease.hpp"
#include "spmm/local.hpp"

namespace longgrain::spmm {
namespace {

template <class T>
int product(Context& context, MatrixView<T> a, MatrixView<T> b, Output<T> c) {
  check_dense(a, "A");
  return multiply_dense(context, a, b, c);
}

template <class T, class Integer>
int product(Context& context, const SparseView<T, Integer>& a, MatrixView<T> b, Output<T> c) {
  check_row_starts(a, "A");
  return check_and_multiply(context, a, b, c);
}

template <class T>
int checked_product(const Operand<T>& a, MatrixView<T> b, std::span<T> c,
                    const Controls& controls) {
  check_dense(b, "B");
  check_depth(rows_of(a), columns_of(a), b.rows, b.columns);
  check_output(std::ssize(c), rows_of(a), b.columns);
  const Lease lease(controls);
  return std::visit(
      [&](const auto& left) { return product<T>(lease.context(), left, b, {c.data(), b.columns}); },
      a);
}

}  // namespace

int multiply(const Operand<float>& a, MatrixView<float> b, std::span<float> c,
             const Controls& controls) {
  return checked_product(a, b, c, controls);
}

int multiply(const Operand<double>& a, MatrixView<double> b, std::span<double> c,
             const Controls& controls) {
  return checked_product(a, b, c, controls);
}

}  // namespace longgrain::spmm
