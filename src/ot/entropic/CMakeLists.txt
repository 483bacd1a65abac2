target_sources(longgrain PRIVATE
  annealing.cpp
  ascent.cpp
  budget.cpp
  certificate.cpp
  cost_rows.cpp
  derivatives.cpp
  dual.cpp
  entropic_plan.cpp
  gibbs_kernel.cpp
  kernels/dispatch.cpp
  kernels/reference.cpp
  laplacian_factor.cpp
  merged_side.cpp
  newton_system.cpp
  plan_gradients.cpp
  plan_reader.cpp
  point_rows.cpp
  rounded_plan.cpp
  scaling.cpp
  side.cpp
  solve_entropic.cpp
  solve_entropic_points.cpp
  streamed_kernel.cpp
  survey.cpp
  task.cpp
  top_up.cpp)

set(entropic_simd_sources ot/entropic/kernels/simd.cpp PARENT_SCOPE)
