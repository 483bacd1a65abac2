// Each kernel file fills in its share of the table, in the namespace of its instruction set.
#pragma once

#include "ot/kernels/kernels.hpp"
#include "ot/kernels/tree_search.hpp"

#define LONGGRAIN_DECLARE_OT_KERNELS(isa)        \
  namespace longgrain::isa {                     \
  ot::TreeKernels tree_kernels();                \
  template <class T>                             \
  void add_pricing(ot::Kernels<T>& kernels);     \
  template <class T>                             \
  void add_dense_step(ot::Kernels<T>& kernels);  \
  template <class T>                             \
  void add_sparse_step(ot::Kernels<T>& kernels); \
  template <class T>                             \
  ot::Kernels<T> ot_kernels() {                  \
    ot::Kernels<T> kernels{};                    \
    add_pricing(kernels);                        \
    add_dense_step(kernels);                     \
    add_sparse_step(kernels);                    \
    return kernels;                              \
  }                                              \
  }

LONGGRAIN_DECLARE_OT_KERNELS(reference)
LONGGRAIN_DECLARE_OT_KERNELS(baseline)
LONGGRAIN_DECLARE_OT_KERNELS(avx2)
LONGGRAIN_DECLARE_OT_KERNELS(avx512)
