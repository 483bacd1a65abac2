target_sources(longgrain PRIVATE
  solve_entropic.cpp)

set(entropic_simd_sources "" PARENT_SCOPE)
