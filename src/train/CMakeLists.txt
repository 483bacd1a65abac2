target_sources(longgrain PRIVATE
  buckets.cpp
  fused.cpp
  kernels/reference.cpp
  matrix_topology.cpp
  mixing_rate.cpp
  named_topologies.cpp
  topology.cpp)

set(train_simd_sources train/kernels/simd.cpp PARENT_SCOPE)
