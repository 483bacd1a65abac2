target_sources(longgrain PRIVATE
  feasibility.cpp
  levels.cpp
  solve_sparse_cost.cpp
  sparse_cost.cpp
  sparse_input.cpp
  windows.cpp)
