target_sources(longgrain PRIVATE
  labelled_cost.cpp
  solve_labelled.cpp)
