target_sources(longgrain PRIVATE
  dense_blocks.cpp
  kernels/reference.cpp
  local_dense.cpp
  local_sparse.cpp
  multiply.cpp)

set(spmm_simd_sources spmm/kernels/simd.cpp PARENT_SCOPE)
