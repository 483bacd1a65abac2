target_sources(longgrain PRIVATE
  census.cpp
  factor_descent.cpp
  factorize.cpp
  grid.cpp
  kernels/reference.cpp
  predict.cpp
  rota.cpp
  side.cpp)

set(factor_simd_sources sgd/factor/kernels/simd.cpp PARENT_SCOPE)
