target_sources(longgrain PRIVATE
  buckets.cpp
  choose.cpp
  closed_forms.cpp
  courier.cpp
  fused.cpp
  gossip.cpp
  kernels/reference.cpp
  loads.cpp
  matrix_topology.cpp
  mixing_rate.cpp
  named_topologies.cpp
  neighbours.cpp
  rules.cpp
  simulator.cpp
  topology.cpp
  traffic.cpp)

set(train_simd_sources train/kernels/simd.cpp PARENT_SCOPE)
