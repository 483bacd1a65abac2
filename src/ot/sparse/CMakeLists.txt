target_sources(longgrain PRIVATE
  solve_sparse_cost.cpp
  sparse_cost.cpp
  sparse_input.cpp)
