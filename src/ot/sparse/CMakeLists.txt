target_sources(longgrain PRIVATE
  feasibility.cpp
  solve_sparse_cost.cpp
  sparse_cost.cpp
  sparse_input.cpp)
