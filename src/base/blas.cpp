#include "base/blas.hpp"

#include <atomic>
#include <cstdint>

#ifdef LONGGRAIN_LINKS_BLAS
// NOLINTBEGIN(readability-identifier-naming): Fortran's names
extern "C" void sgemm_();
extern "C" void dgemm_();
// NOLINTEND(readability-identifier-naming)
#elif defined(LONGGRAIN_USES_EIGEN)
#include <Eigen/Core>
#endif

namespace longgrain {
namespace {

#ifdef LONGGRAIN_LINKS_BLAS
const Blas built_in{sgemm_, dgemm_};
#elif defined(LONGGRAIN_USES_EIGEN)
// Only the case that `multiply` asks for: c = a b.
template <class T>
void eigen_gemm(const char*, const char*, const int* m, const int* n, const int* k, const T*,
                const T* a, const int* a_stride, const T* b, const int* b_stride, const T*, T* c,
                const int* c_stride) {
  using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;
  using Input = Eigen::Map<const Matrix, 0, Eigen::OuterStride<> >;
  Eigen::Map<Matrix, 0, Eigen::OuterStride<> >(c, *m, *n, *c_stride).noalias() =
      Input(a, *m, *k, *a_stride) * Input(b, *k, *n, *b_stride);
}

const Blas built_in{reinterpret_cast<Blas::Routine>(eigen_gemm<float>),
                    reinterpret_cast<Blas::Routine>(eigen_gemm<double>)};
#else
const Blas built_in;
#endif

std::atomic<const Blas*> current{&built_in};  // Not a lock, which a fork could leave held.

// Fortran sees each matrix transposed, so it is asked for product' = right' left'.
template <class Int, class T>
void call_with(Blas::Routine routine, const Product<T>& job) {
  using Gemm = void (*)(const char*, const char*, const Int*, const Int*, const Int*, const T*,
                        const T*, const Int*, const T*, const Int*, const T*, T*, const Int*);
  const auto rows = static_cast<Int>(job.rows);
  const auto columns = static_cast<Int>(job.columns);
  const auto depth = static_cast<Int>(job.depth);
  const auto right_stride = static_cast<Int>(job.right_stride);
  const auto stride = static_cast<Int>(job.stride);
  const T one = 1;
  const T zero = 0;
  reinterpret_cast<Gemm>(routine)("N", "N", &columns, &rows, &depth, &one, job.right, &right_stride,
                                  job.left, &depth, &zero, job.product, &stride);
}

template <class T>
void call(Blas::Routine routine, bool wide_integers, const Product<T>& job) {
  if (job.rows == 0 || job.columns == 0) return;
  (wide_integers ? call_with<std::int64_t, T> : call_with<std::int32_t, T>)(routine, job);
}

}  // namespace

const Blas& lend_blas(const Blas& blas) { return *current.exchange(&blas); }

Blas current_blas() { return *current.load(); }

void multiply(const Blas& blas, const Product<float>& product) {
  call(blas.sgemm, blas.wide_integers, product);
}

void multiply(const Blas& blas, const Product<double>& product) {
  call(blas.dgemm, blas.wide_integers, product);
}

}  // namespace longgrain
