target_sources(longgrain PRIVATE
  algorithms.cpp
  choose.cpp
  dense_blocks.cpp
  kernels/reference.cpp
  lease.cpp
  local_dense.cpp
  local_sparse.cpp
  measure.cpp
  model.cpp
  multiply.cpp
  placement.cpp
  plan.cpp
  relayout.cpp
  schedule.cpp
  shifts.cpp
  stationary.cpp
  summa.cpp
  survey.cpp
  tile.cpp)

set(spmm_simd_sources spmm/kernels/simd.cpp PARENT_SCOPE)
