target_sources(longgrain PRIVATE
  base/buffer.cpp
  base/isa.cpp
  base/monitor.cpp
  base/resources.cpp
  base/summary.cpp
  base/team.cpp
  ot/batch.cpp
  ot/cost/bordered_cost.cpp
  ot/cost/clustering.cpp
  ot/cost/dense_cost.cpp
  ot/cost/dense_input.cpp
  ot/cost/dense_sketch.cpp
  ot/cost/passes.cpp
  ot/cost_scale.cpp
  ot/drot/cpu_dense_iterate.cpp
  ot/drot/dense_duals.cpp
  ot/drot/estimate.cpp
  ot/drot/penalised_dense_iterate.cpp
  ot/drot/solve_dense.cpp
  ot/drot/solve_penalised.cpp
  ot/drot/solve_sparse.cpp
  ot/drot/sparse_iterate.cpp
  ot/exact/assignment.cpp
  ot/exact/basis_tree.cpp
  ot/exact/coarse_to_fine.cpp
  ot/exact/crash_basis.cpp
  ot/exact/network_simplex.cpp
  ot/exact/simplex_driver.cpp
  ot/exact/solve_exact.cpp
  ot/kernels/dispatch.cpp
  ot/kernels/reference/dense_step.cpp
  ot/kernels/reference/pricing.cpp
  ot/kernels/reference/sparse_step.cpp
  ot/masses.cpp
  ot/methods.cpp
  ot/objective.cpp
  ot/penalty/capacity_check.cpp
  ot/penalty/column_dual.cpp
  ot/penalty/coverage.cpp
  ot/penalty/lift.cpp
  ot/penalty/penalty.cpp
  ot/penalty/quadratic_newton.cpp
  ot/penalty/support.cpp
  ot/plan/barycentric_map.cpp
  ot/plan/certifier.cpp
  ot/plan/max_flow.cpp
  ot/plan/rounding.cpp
  ot/potentials.cpp
  ot/report.cpp
  ot/solve.cpp
  ot/warm_start.cpp
  ot/working_set.cpp)

add_subdirectory(ot/entropic)

set(simd_sources
  ${entropic_simd_sources}
  ot/kernels/simd/dense_step.cpp
  ot/kernels/simd/pricing.cpp
  ot/kernels/simd/sparse_step.cpp)
list(TRANSFORM simd_sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
longgrain_add_kernels(longgrain ${simd_sources})
set(LONGGRAIN_SIMD_SOURCES ${simd_sources} PARENT_SCOPE)
