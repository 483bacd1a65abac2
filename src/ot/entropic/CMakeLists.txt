target_sources(longgrain PRIVATE
  annealing.cpp
  ascent.cpp
  certificate.cpp
  cost_rows.cpp
  dual.cpp
  entropic_plan.cpp
  gibbs_kernel.cpp
  kernels/dispatch.cpp
  kernels/reference.cpp
  laplacian_factor.cpp
  newton_system.cpp
  rounded_plan.cpp
  scaling.cpp
  side.cpp
  solve_entropic.cpp
  survey.cpp
  top_up.cpp)

set(entropic_simd_sources ot/entropic/kernels/simd.cpp PARENT_SCOPE)
