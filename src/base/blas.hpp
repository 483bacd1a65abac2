// Dense matrix products, from a BLAS that the build found or that the host program lends.
#pragma once

#include "base/index.hpp"

namespace longgrain {

// Between points of fewer coordinates, subtracting each pair is faster than a product.
constexpr Index kFewestBlasDimensions = 12;

// Fortran's sgemm and dgemm. They are called from several threads at once, so they should start
// none of their own.
struct Blas {
  using Routine = void (*)();
  Routine sgemm = nullptr;
  Routine dgemm = nullptr;
  bool wide_integers = false;  // 64 bits, not 32.
};

// Replaces the process's routines until the next loan, which `blas` must outlive, and returns the
// old ones.
const Blas& lend_blas(const Blas& blas);

// Its routines are null if there are none. Callers must then do without products.
Blas current_blas();

// product = left right, all in row-major order. The rows of `left` are `depth` long and have no
// gaps. Every size must fit 32 bits.
template <class T>
struct Product {
  const T* left;
  Index rows;
  const T* right;
  Index right_stride;
  Index columns;
  Index depth;
  T* product;
  Index stride;
};

void multiply(const Blas& blas, const Product<float>& product);
void multiply(const Blas& blas, const Product<double>& product);

}  // namespace longgrain
